// randomUUID needs HTTPS.
export const randomId = () => crypto.getRandomValues(new Uint32Array(4)).join("-");
