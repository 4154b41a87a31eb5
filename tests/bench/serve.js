// An express server on loopback, and a client that asks it 12,000 times over eight connections.
const http = require("node:http");
const express = require("express");

const rows = Array.from({ length: 200 }, (_, id) => ({ id, name: `item ${id}`, tags: ["a", `b${id}`] }));
const app = express();
app.get("/users/:id", function getUser(request, response) {
  response.json({ rows: rows.filter((row) => row.id % 7 === request.params.id % 7) });
});

async function ask(port, agent) {
  for (let id = 0; id < 1500; id++) {
    await new Promise((done) => {
      http.get({ host: "127.0.0.1", port, agent, path: `/users/${id}` }, (reply) => reply.resume().on("end", done));
    });
  }
}

const server = app.listen(0, "127.0.0.1", async () => {
  const agent = new http.Agent({ keepAlive: true });
  await Promise.all(Array.from({ length: 8 }, () => ask(server.address().port, agent)));
  agent.destroy();
  server.close();
});
