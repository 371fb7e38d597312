import { existsSync, readdirSync, statSync } from 'node:fs';
import { registerHooks } from 'node:module';
import { extname, isAbsolute, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { messageOf, UserError } from '../shared/base/errors.ts';
import { isJsonObject } from '../shared/base/json.ts';
import type { Operator } from '../shared/operator/operator.ts';

const ROOT = join(import.meta.dirname, '..');
/** `.ts` in a checkout, and `.js` in the published package. */
const EXTENSION = extname(import.meta.filename);
const ENTRY_FILES = ['operator.ts', 'operator.mts', 'operator.js', 'operator.mjs'];

export function builtInOperators(): string[] {
  const functions = join(ROOT, 'functions');
  return readdirSync(functions).filter((name) =>
    existsSync(join(functions, name, `operator${EXTENSION}`)),
  );
}

/** The module behind a built-in operator's name, or behind an absolute path to a file or folder. */
export function operatorFile(use: string): string {
  if (!isAbsolute(use)) return join(ROOT, 'functions', use, `operator${EXTENSION}`);
  const candidates = [...ENTRY_FILES.map((name) => join(use, name)), use, `${use}.ts`];
  const file = candidates.find((path) => existsSync(path) && statSync(path).isFile());
  if (file) return file;
  throw new UserError(
    `there is no operator at ${use}; it must be a module, or a folder with an operator.ts`,
  );
}

/** The file behind `kubewake` or `kubewake/<name>` in this very copy; undefined for other imports. */
export function publicModuleFile(specifier: string): string | undefined {
  const [scope, name, ...deeper] = specifier.split('/');
  if (scope !== 'kubewake' || deeper.length > 0) return undefined;
  const folder =
    name === undefined ? 'shared' : join(name === 'testing' ? 'shared' : 'functions', name);
  const file = join(ROOT, folder, `index${EXTENSION}`);
  return existsSync(file) ? file : undefined;
}

let isHooked = false;

/** A second copy of the runtime in a user's module would throw errors that ours does not know. */
export function shareRuntime(): void {
  if (isHooked) return;
  isHooked = true;
  registerHooks({
    resolve(specifier, context, next) {
      const file = publicModuleFile(specifier);
      return next(file ? pathToFileURL(file).href : specifier, context);
    },
  });
}

export async function resolveOperator(use: string): Promise<Operator> {
  const file = operatorFile(use);
  if (isAbsolute(use)) shareRuntime();

  const module: { default?: unknown } = await import(pathToFileURL(file).href).catch(
    (error: unknown) => {
      throw new UserError(`cannot load ${file}: ${messageOf(error)}${placeOf(error)}`, {
        cause: error,
      });
    },
  );
  if (isOperator(module.default)) return module.default;
  throw new UserError(`${file} must have \`export default defineOperator({ ... })\``);
}

/** Node puts the place of a syntax error at the top of its stack, and not in its message. */
function placeOf(error: unknown): string {
  const place = error instanceof Error && /^file:\/\/(\S+:\d+)\n/.exec(error.stack ?? '')?.[1];
  return place ? ` (${place})` : '';
}

function isOperator(value: unknown): value is Operator {
  return isJsonObject(value) && typeof value.reconcilers === 'function' && 'options' in value;
}
