import { App, file } from "./support/app";
import { call } from "./support/daemons";
import { expect, setUp, test } from "./support/fixtures";

test("a person dictates, attaches a recording, gets an image and has the reply read", async ({
  page,
  freshSite,
  model,
  expectedErrors,
}) => {
  expectedErrors.push(/status of 502/);
  await setUp(freshSite, model, page.request);
  // A test machine has no voices, so these stand in for the browser's.
  await page.addInitScript(() => {
    const said: string[] = [];
    const voices = [false, true].map((localService) => ({ lang: "en-US", localService, default: !localService }));
    const speak = ({ text, voice }: SpeechSynthesisUtterance) => said.push(`${voice?.localService} ${text}`);
    Object.assign(speechSynthesis, { getVoices: () => voices, speak });
    function Utterance(this: { text: string }, text: string) {
      this.text = text;
    }
    Object.assign(window, { said, SpeechSynthesisUtterance: Utterance });
  });
  const app = new App(page);
  await page.goto(`${freshSite.url}/admin`);
  await page.getByRole("switch", { name: "Images" }).click();
  await expect(app.button("Who has images: Everyone")).toBeVisible();
  await app.go("Models");
  await app.field("Images").fill("fake/painter");
  await app.field("Transcription").fill("fake/whisper");
  await app.button("Save").click();
  await expect(app.button("Save")).toBeHidden();
  await app.look("task-models");

  await app.go("Back to chats");
  await app.composer.fill("Listen:");
  await app.button("Dictate").click();
  await expect(page.getByRole("timer")).not.toHaveText("0:00");
  await expect(app.button("Send")).toBeDisabled();
  await app.look("dictating");
  await page.route("**/transcriptions", (route) => route.fulfill({ status: 502, body: "" }), { times: 1 });
  await app.button("Finish dictating").click();
  await app.button("Transcribe the recording again").click();
  await expect(app.composer).toHaveValue("Listen: A scripted transcript.");

  await model.will([call("generate_image", { prompt: "A sunset" })], "Here is **your** sunset.\n\n```\ncode\n```");
  await app.pick(app.button("Attach files"), [file("memo.ogg", "OggS")]);
  await app.send("Draw what I say");
  await app.finished("your sunset");
  await expect(app.reply.getByRole("img")).toHaveJSProperty("naturalWidth", 240);
  await app.button("Transcript of memo.ogg").click();
  await expect(page.getByText("A scripted transcript.")).toBeVisible();
  await app.button("Read aloud").click();
  await expect(app.button("Stop reading")).toBeVisible();
  await expect.poll(() => page.evaluate("said")).toEqual(["true Here is your sunset."]);
  await app.look("image-and-transcript");
});
