// The operator's HTTPS proxy. It prints its port, and learns the server's from the file `backend`.
import { readFileSync } from "node:fs";
import { connect } from "node:net";
import { pipeline } from "node:stream";
import { createServer } from "node:tls";

const tls = { key: readFileSync("key.pem"), cert: readFileSync("cert.pem") };
const proxy = createServer(tls, (near) => {
  const far = connect(Number(readFileSync("backend", "utf8")), "127.0.0.1");
  pipeline(near, far, near, () => {});
});
proxy.listen(0, "127.0.0.1", () => console.log(`${Object(proxy.address()).port}`));
