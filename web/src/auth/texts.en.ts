const texts = {
  loginTitle: "Log in to Bulkhead",
  logIn: "Log in",
  username: "Username",
  password: "Password",
  passwordHint: "At least 8 characters.",
  account: "Account",
  accountTitle: "Welcome to Bulkhead",
  accountText: "Create the first account. It is the admin, and can add others later.",
  link: "Set-up link",
  linkHint: "The server printed it when it started.",
  createAccount: "Create account",
  model: "Model",
  modelTitle: "Connect a model",
  modelText: "Choose where your models run. You can add more at any time.",
  later: "Do this later",
  sandbox: "Sandbox",
  sandboxTitle: "Decide what models may do",
  sandboxText:
    "Commands run with no network, see only their own chat's files, and can be undone. Bulkhead has just tried that on this machine.",
  finish: "Start chatting",
};
export default texts;

declare module "@/i18n" {
  interface Catalogues {
    auth: typeof texts;
  }
}
