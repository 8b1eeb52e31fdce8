/**
 * Makes a double click on a button one click. Its second half would repeat the action, or land on what took the
 * button's place, as Stop does Send's. A button that is meant to be clicked again and again has `data-repeats`.
 */
export function ignoreSecondClicks() {
  const ignore = (event: MouseEvent) => {
    if (event.detail < 2 || !(event.target as Element).closest("button:not([data-repeats])")) return;
    event.preventDefault();
    event.stopPropagation();
  };
  for (const type of ["mousedown", "click"] as const) addEventListener(type, ignore, { capture: true });
}
