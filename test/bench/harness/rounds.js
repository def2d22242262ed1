/**
 * Gives the median sample of each entry of `samplers`. They take turns, in an order that rotates, so that
 * a change in the machine's speed falls on all alike. Those that mostly wait can run `together` instead.
 * The rounds that warm them up are thrown away.
 */
export async function medians(samplers, { quick }, { warm = 6, rounds = 15, together = false } = {}) {
  const names = Object.keys(samplers);
  const samples = Object.fromEntries(names.map((name) => [name, []]));
  for (let round = quick ? 0 : -warm; round < (quick ? 1 : rounds); round++) {
    const take = async (name) => {
      const sample = await samplers[name]();
      if (round >= 0) samples[name].push(sample);
    };
    if (together) await Promise.all(names.map(take));
    else for (const name of names) await take(name);
    names.push(names.shift());
  }
  return mapValues(samples, median);
}

/** The server's CPU for one `job`, in milliseconds, over `repeats` of it in each of several `lanes`. */
export async function cpuPerJob(server, job, { repeats, lanes = 1 }, { quick }) {
  const count = quick ? 1 : repeats;
  const before = await server.cpuMs();
  await inParallel(lanes, async () => {
    for (let done = 0; done < count; done++) await job();
  });
  return ((await server.cpuMs()) - before) / (count * lanes);
}

export function inParallel(count, start) {
  return Promise.all(Array.from({ length: count }, start));
}

export function mapValues(object, change) {
  return Object.fromEntries(Object.entries(object).map(([key, value]) => [key, change(value, key)]));
}

export function median(samples) {
  return samples.toSorted((a, b) => a - b)[samples.length >> 1];
}
