import { stringifyJson } from '../../base/json-text.ts';
import type { KubeResponse } from '../../kube/connection.ts';
import { controllerOf, type KubeObject } from '../../kube/object.ts';
import { isLater } from '../../kube/resource-version.ts';
import {
  type Call,
  intercepted,
  isWrite,
  type KubeCall,
  versionIn,
  type World,
} from '../../run/world/world.ts';

/** Of JSON. A larger object is read again. */
export const MAX_KEPT_CHARACTERS = 20_000;

/** A child as the answer to an apply had it. */
export interface WrittenChild {
  cluster: string;
  path: string;
  uid: string;
  version: string;
  json: string;
}

/** How far one run has come in its cluster's history, and what the watch has shown since. */
export class Trail {
  /** The number of the run's claim. */
  readonly run: number;
  /** The run's own object. */
  watched: KubeObject | undefined;
  /** The last one that the run changed, until another writer is seen to change it. */
  child: WrittenChild | undefined;
  readonly #cluster: string;
  #uid: string | undefined;
  #version: string | undefined;
  #calls = 0;
  /** Writes, and the read of its object, that have not been answered with a version. */
  #unsure = 0;

  constructor(run: number, cluster: string) {
    this.run = run;
    this.#cluster = cluster;
  }

  /** Whether this version was made after all that the run read and wrote. */
  precedes(version: string): boolean {
    return this.#unsure === 0 && this.#version !== undefined && isLater(version, this.#version);
  }

  /** The first call is for the run's own object. */
  around<W extends World>(world: W): W {
    return intercepted(world, (call, proceed) => {
      const isFirst = this.#calls++ === 0;
      if (isWrite(call) || isFirst) this.#unsure++;
      // Another cluster may be this one by a second name, so a write there stays unsure.
      if (call.type !== 'kube' || call.cluster !== this.#cluster) return proceed();
      return proceed().then((answer) => {
        const version = versionIn(answer);
        if (version === undefined) return answer;
        if (isWrite(call) || isFirst) this.#unsure--;
        if (isFirst) this.#uid = (answer as { body: KubeObject }).body.metadata.uid;
        this.#note(call, answer as KubeResponse, version);
        return answer;
      });
    });
  }

  #note(call: KubeCall, { body }: KubeResponse, version: string): void {
    if (this.#version === undefined || isLater(version, this.#version)) this.#version = version;
    const { uid } = (body as KubeObject).metadata;
    const { child } = this;
    if (child && child.uid === uid && child.version !== version) this.child = undefined;
    if (!isUpdate(call) || call.subject?.kind === 'Secret') return;
    if (controllerOf(body as KubeObject)?.uid !== this.#uid) return;
    const { cluster, request } = call;
    const json = stringifyJson(body);
    if (json.length > MAX_KEPT_CHARACTERS) return;
    this.child = { cluster, path: request.path, uid, version, json };
  }
}

/** Whether it is an apply to an object that the run has read. */
export function isUpdate(call: Call): call is KubeCall {
  return call.type === 'kube' && call.over !== undefined && !call.request.query?.dryRun;
}
