#!/usr/bin/env node
// Serves Prisma's WebAssembly query engine where LiteLLM's client expects the native one, which no package registry
// holds. The client speaks GraphQL and this engine only Prisma's JSON protocol, so queries are translated.
const fs = require("fs");
const http = require("http");
const { json } = require("stream/consumers");
const { parse, valueFromASTUntyped } = require("graphql");
const { Pool } = require("pg");
const { PrismaPg } = require("@prisma/adapter-pg");
const { bindAdapter } = require("@prisma/driver-adapter-utils");

const ACTIONS = /^((?:create|update|upsert|delete)(?:One|Many)|find(?:Unique|First|Many)|aggregate|groupBy)(.+?)(OrThrow)?$/;

function startEngine() {
  const stem = "@prisma/client/runtime/query_engine_bg.postgresql";
  const runtime = require(`${stem}.js`);
  const wasm = new WebAssembly.Module(fs.readFileSync(require.resolve(`${stem}.js`).replace(/js$/, "wasm")));
  runtime.__wbg_set_wasm(new WebAssembly.Instance(wasm, { "./query_engine_bg.js": runtime }).exports);
  const datamodel = fs.readFileSync(process.env.PRISMA_DML_PATH, "utf8");
  const settings = { datamodel, env: process.env, logLevel: "error", configDir: ".", engineProtocol: "json" };
  const adapter = bindAdapter(new PrismaPg(new Pool({ connectionString: process.env.DATABASE_URL })));
  return new runtime.QueryEngine(settings, () => {}, adapter);
}

function selectionOf(field) {
  const inner = field.selectionSet?.selections ?? [];
  const values = field.arguments.map((each) => [each.name.value, valueFromASTUntyped(each.value)]);
  return {
    arguments: Object.fromEntries(values),
    selection: Object.fromEntries(inner.map((each) => [each.name.value, each.selectionSet ? selectionOf(each) : true])),
  };
}

// GraphQL holds a Json column's value as text, and so does this tag.
function taggedJson(value, columns) {
  if (Array.isArray(value)) return value.map((each) => taggedJson(each, columns));
  if (value === null || typeof value !== "object") return value;
  const tagged = ([name, each]) =>
    columns.has(name) && typeof each === "string" ? { $type: "Json", value: each } : taggedJson(each, columns);
  return Object.fromEntries(Object.entries(value).map((entry) => [entry[0], tagged(entry)]));
}

function jsonColumns(modelName) {
  const schema = fs.readFileSync(process.env.PRISMA_DML_PATH, "utf8");
  const model = schema.split(new RegExp(`^model ${modelName}\\s*\\{`, "m"))[1]?.split(/^\}/m)[0] ?? "";
  return new Set([...model.matchAll(/^\s*(\w+)\s+Json\b/gm)].map((found) => found[1]));
}

function translated({ query }) {
  const [field] = parse(query).definitions[0].selectionSet.selections;
  const [, action = field.name.value, modelName, orThrow = ""] = field.name.value.match(ACTIONS) ?? [];
  const { arguments: values, selection } = selectionOf(field);
  return { modelName, action: action + orThrow, query: { arguments: taggedJson(values, jsonColumns(modelName)), selection } };
}

const untagged = (_name, value) => (value?.$type ? value.value : value);
const aliased = (reply) => (reply.data ? { data: { result: Object.values(reply.data)[0] } } : reply);

async function answer(engine, request) {
  const [, kind, id, step] = request.url.split("/");
  if (kind === "status") return { status: "ok" };
  if (kind === "transaction") {
    if (id === "start") return JSON.parse(await engine.startTransaction(JSON.stringify(await json(request)), "{}"));
    return JSON.parse(await engine[`${step}Transaction`](id, "{}"));
  }
  const body = await json(request);
  const query = body.batch ? { batch: body.batch.map(translated), transaction: {} } : translated(body);
  const text = await engine.query(JSON.stringify(query), "{}", request.headers["x-transaction-id"]);
  const reply = JSON.parse(text, untagged);
  return reply.batchResult ? { batchResult: reply.batchResult.map(aliased) } : aliased(reply);
}

async function main() {
  if (process.argv.includes("--version")) return console.log("query-engine wasm");
  const engine = startEngine();
  await engine.connect("{}");
  const serve = (request, response) =>
    answer(engine, request).then(
      (reply) => response.end(JSON.stringify(reply)),
      (error) => response.writeHead(500).end(String(error)),
    );
  http.createServer(serve).listen(process.argv[process.argv.indexOf("-p") + 1], "127.0.0.1");
}

main();
