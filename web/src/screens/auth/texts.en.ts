const texts = {
  loginTitle: "Log in to {{site}}",
  logIn: "Log in",
  username: "Username",
  password: "Password",
  passwordHint: "At least 8 characters.",
  continueWith: "Continue with {{name}}",
  or: "or",
  code: "Code",
  codeTitle: "One more step",
  codeText: "Enter the code from your authenticator app, or a recovery code.",
  joinTitle: "Create an account",
  invited: "You have been invited to {{site}}.",
  closed: "Sign-up is closed. Ask an admin for an invitation.",
  waiting: "Your account is made. You can log in once an admin has activated it.",
  haveAccount: "I already have an account",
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
