// An agent on Vercel's AI SDK: node agent.mjs MODEL stream|whole TASK [STORE]. models.mjs is the snippet from the docs.
import { writeFile } from "node:fs/promises";
import { generateText, stepCountIs, streamText, tool } from "ai";
import { z } from "zod";
import * as models from "./models.mjs";

const [name, mode, prompt, store] = process.argv.slice(2);
const write = tool({
  description: "Write a file",
  inputSchema: z.object({ path: z.string(), content: z.string() }),
  execute: ({ path, content }) => writeFile(path, content).then(() => "Written."),
});
const call = {
  model: models[name],
  prompt,
  tools: { write },
  stopWhen: stepCountIs(4),
  providerOptions: store ? { openai: { store: JSON.parse(store) } } : undefined,
};

if (mode === "whole") {
  for (const step of (await generateText(call)).steps) console.log(JSON.stringify(step.content));
} else {
  const result = streamText(call);
  for await (const part of result.fullStream) {
    if (part.type === "error") throw part.error;
    if (part.type === "tool-input-delta") console.log("arguments:", part.delta);
  }
  for (const step of await result.steps) console.log(JSON.stringify(step.content));
}
