// An outside agent on an official MCP SDK: it reads its mail, acknowledges it and replies.
// usage: node client.mjs SDK_DIR GENERATION bearer|oauth URL CREDENTIAL_FILE
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";

const [dir, generation, auth, url, credentialFile] = process.argv.slice(2);
const require = createRequire(`${dir}/`);
const { Client, StreamableHTTPClientTransport } =
  generation === "1"
    ? {
        ...require("@modelcontextprotocol/sdk/client/index.js"),
        ...require("@modelcontextprotocol/sdk/client/streamableHttp.js"),
      }
    : require("@modelcontextprotocol/client");
const credential = readFileSync(credentialFile, "utf8").trim();

/** @type {Record<string, any>} */
const saved = {};
const authProvider = {
  redirectUrl: "https://app.example/callback",
  clientMetadata: { redirect_uris: ["https://app.example/callback"] },
  clientInformation: () => ({ client_id: "app" }),
  tokens: () => saved.tokens,
  saveTokens: (tokens) => void (saved.tokens = tokens),
  codeVerifier: () => saved.verifier,
  saveCodeVerifier: (verifier) => void (saved.verifier = verifier),
  discoveryState: () => saved.discovery,
  saveDiscoveryState: (discovery) => void (saved.discovery = discovery),
  // What the operator does in a browser. The redirect is read, and not followed.
  async redirectToAuthorization(page) {
    const consent = (await (await fetch(page)).text()).match(/name="consent" value="(.*?)"/)[1];
    const reply = await fetch(new URL("/authorize", page), {
      method: "POST",
      headers: { origin: page.origin },
      body: new URLSearchParams({ consent, credential }),
      redirect: "manual",
    });
    saved.callback = new URL(reply.headers.get("location")).searchParams;
  },
};

const options =
  auth === "oauth"
    ? { authProvider }
    : { requestInit: { headers: { authorization: `Bearer ${credential}` } } };
const newTransport = () => new StreamableHTTPClientTransport(new URL(url), options);
const newClient = () =>
  new Client({ name: "test", version: "1" }, { versionNegotiation: { mode: "auto" } });

if (auth === "oauth") {
  const transport = newTransport();
  await newClient()
    .connect(transport)
    .catch((error) => {
      if (!saved.callback) throw error;
    });
  await transport.finishAuth(saved.callback.get("code"), saved.callback.get("iss"));
}
const [client, transport] = [newClient(), newTransport()];
await client.connect(transport);
const call = async (name, args = {}) => {
  const result = await client.callTool({ name, arguments: args });
  if (result.isError) throw new Error(JSON.stringify(result));
  return result.structuredContent;
};

const tools = (await client.listTools()).tools.map((tool) => tool.name);
const { messages } = await call("fetch_mail");
await call("ack_mail", { ids: messages.map((message) => message.id) });
// As when an hour has passed: the next call has to refresh.
if (auth === "oauth") saved.tokens.access_token = "expired";
const body = `re: ${messages[0].body}`;
const sent = await call("send_message", { to: "w", body, idempotency_key: messages[0].id });
const left = (await call("fetch_mail")).messages;
console.log(JSON.stringify({ version: transport.protocolVersion, tools, messages, sent, left }));
await client.close();
