// Plays an export greedily, in Node.js or a browser. docs/export.md says how to run it.
import * as ort from "onnxruntime-web"; // onnxruntime-node has the same interface, and is faster.

const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
const bestOf = (scores) => scores.reduce((best, score, at) => (score > scores[best] ? at : best), 0);

function tensor(type, numbers, shape) {
  return new ort.Tensor(type, type.endsWith("int64") ? numbers.map(BigInt) : numbers, shape);
}

export class Bot {
  /** `model` is the bytes of policy.onnx, and `policy` is policy.json, parsed. */
  static async open(model, policy) {
    ort.env.wasm.numThreads = 1;
    return Object.assign(new Bot(), { session: await ort.InferenceSession.create(model), policy });
  }

  /** Call it as an episode starts. */
  reset() {
    this.memory = null;
  }

  /** `fields` has each observation field's numbers, flat. `legal` has places in the mask. */
  async act(fields, legal) {
    const { spaces, memory_size: size } = this.policy;
    const inputs = {};
    for (const [name, { dtype, shape }] of Object.entries(spaces.fields)) {
      inputs[`observations.${name}`] = tensor(dtype, fields[name], [1, ...shape]);
    }
    // A sparse network scores only the actions that it is given.
    const sparse = this.session.inputNames.includes("actions");
    if (sparse) {
      inputs.rows = tensor("int64", legal.map(() => 0), [legal.length]);
      inputs.actions = tensor("int64", legal, [legal.length]);
    }
    if (size) inputs.memory = this.memory ?? tensor("float32", Array(size).fill(0), [1, size]);
    const outputs = await this.session.run(inputs);
    this.memory = outputs.next_memory;
    const logits = new Map(legal.map((bit, at) => [bit, outputs.scores.data[sparse ? at : bit]]));
    const scores = (start, length) =>
      Array.from({ length }, (_, at) => logits.get(start + at) ?? -Infinity);
    const values = spaces.action_groups ? [this.#byGroup(scores)] : this.#byComponent(scores);
    return [...values, ...(outputs.reals?.data ?? [])];
  }

  /** A component that depends on an earlier one has a table, with a row for each earlier value. */
  #byComponent(scores) {
    const { components: sizes, depends_on: pairs } = this.policy.spaces;
    const [values, earlier] = [[], new Map(pairs)];
    let [start, table] = [0, sum(sizes)];
    for (const [at, size] of sizes.entries()) {
      let own = scores(start, size);
      if (earlier.has(at)) {
        const row = scores(table + values[earlier.get(at)] * size, size);
        own = own.map((score, value) => score + row[value]);
        table += sizes[earlier.get(at)] * size;
      }
      values.push(bestOf(own));
      start += size;
    }
    return values;
  }

  /** The best action of the likeliest group. The first group may be waiting, which needs more. */
  #byGroup(scores) {
    const [sizes, waits] = [this.policy.spaces.action_groups, this.policy.waits_above];
    const starts = sizes.map((_, at) => sum(sizes.slice(0, at)));
    const groups = sizes.map((size, at) => scores(starts[at], size));
    const top = Math.max(...groups.map((group) => group[bestOf(group)]));
    const weights = groups.map((group) => sum(group.map((score) => Math.exp(score - top))));
    const others = weights.slice(1);
    if (waits && sum(others)) weights[0] *= (Math.max(...others) / sum(others)) * (1 / waits - 1);
    const best = bestOf(weights);
    return starts[best] + bestOf(groups[best]);
  }
}

// As a command, it reads a line of numbers for each decision: 1 if an episode starts and else 0,
// the observation, the count of legal actions, and their places in the mask. It prints the action.
if (globalThis.process?.argv[1]?.endsWith("bot.mjs")) {
  const [{ readFileSync }, { createInterface }] = [await import("fs"), await import("readline")];
  const policy = JSON.parse(readFileSync(`${process.argv[2]}/policy.json`));
  const bot = await Bot.open(readFileSync(`${process.argv[2]}/policy.onnx`), policy);
  for await (const line of createInterface({ input: process.stdin })) {
    const [starts, ...numbers] = line.trim().split(/\s+/).map(Number);
    if (starts) bot.reset();
    const fields = {};
    for (const [name, { shape }] of Object.entries(policy.spaces.fields)) {
      fields[name] = numbers.splice(0, shape.reduce((count, side) => count * side, 1));
    }
    console.log((await bot.act(fields, numbers.slice(1))).join(" "));
  }
}
