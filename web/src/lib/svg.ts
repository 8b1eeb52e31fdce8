/** A data: address has no origin, so even opened in a tab of its own the picture cannot act as the user. */
export const svgAddress = (svg: string) => `data:image/svg+xml,${encodeURIComponent(svg)}`;
