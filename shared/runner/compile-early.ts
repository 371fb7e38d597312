import { setFlagsFromString } from 'node:v8';

/**
 * Much of a runner's code is called once for each event, and V8 would optimise it only after some
 * 500 of them. This takes about 10 MB. Call it once the code is loaded, or the loader is compiled too.
 */
export function compileEarly(): void {
  setFlagsFromString('--invocation-count-for-maglev=20');
  setFlagsFromString('--minimum-invocations-after-ic-update=10');
}
