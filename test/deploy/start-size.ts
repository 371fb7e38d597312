import { expect } from 'vitest';

/** From one of zod's locales. */
export const GERMAN = 'ltige Eingabe';

/** The entry and all that it imports statically, which a cold start has to parse. */
export function filesAtStart(files): string[] {
  const loaded = new Set(['index.js']);
  for (const name of loaded) {
    const code = Buffer.from(files.get(name)).toString();
    for (const [, chunk] of code.matchAll(/(?:from|import)"\.\/([\w-]+\.js)"/g)) loaded.add(chunk);
  }
  expect(loaded.size).toBeGreaterThan(1);
  return [...loaded];
}

export function bytesAtStart(files): number {
  return filesAtStart(files).reduce((sum, name) => sum + files.get(name).length, 0);
}

export function holds(files, text: string) {
  return Buffer.concat([...files.values()]).includes(text);
}
