import type { ObjectRef } from '../../events/index.ts';
import { decodeBase64 } from '../base/base64.ts';
import { keyOf } from '../kube/object.ts';
import { REDACTED } from './redact-object.ts';

/** Shorter values turn up in ordinary text too often to be masked there. */
export const MIN_LENGTH = 8;

/** Cluster API names the format of its bootstrap data in the same Secret. */
const PLAIN_WORDS = new Set(['cloud-config', 'ignition'].flatMap((word) => [word, btoa(word)]));

/** The secrets that one run has met, so that it can mask them wherever they turn up. */
export class SecretValues {
  readonly #values = new Set<string>();
  readonly #short = new Set<string>();
  readonly #names = new Set<string>();
  #forms: string[] | undefined;

  /** `object` is the one that the run is about. */
  constructor(object?: ObjectRef) {
    if (object) this.addName(keyOf(object));
  }

  add(value: string): void {
    if (PLAIN_WORDS.has(value)) return;
    if (value.length < MIN_LENGTH) {
      this.#short.add(value);
    } else if (!this.#values.has(value)) {
      this.#values.add(value);
      this.#forms = undefined;
    }
  }

  /** Adds a value of a Secret's `data`, both as it is stored and decoded. */
  addBase64(encoded: string): void {
    const decoded = decodeBase64(encoded);
    this.add(decoded);
    if (decoded.length < MIN_LENGTH) this.#short.add(encoded);
    else this.add(encoded);
  }

  /** Notes a name that the cluster shows to all: of a kind, an object or a key in a Secret. */
  addName(name: string): void {
    this.#names.add(name);
  }

  /**
   * The secrets that a recording masks wherever they turn up. A Secret often holds a cluster's name
   * or the like; hiding that gains nothing, and would change what a replay computes from it.
   */
  confidential(): string[] {
    if (this.#values.size === 0) return [];
    const names = [...this.#names].join('\n');
    return [...this.#values].filter((value) => !names.includes(value));
  }

  /** Whether this is a secret too short to be masked within text. */
  isShortSecret(text: string): boolean {
    return this.#short.has(text);
  }

  /** Masks every secret: plain, escaped for JSON or a URL, or inside base64 at any alignment. */
  scrub(text: string): string {
    if (this.#values.size === 0 || text.length < MIN_LENGTH) return text;
    // Longest first, so that a secret which holds another is masked whole.
    this.#forms ??= [...new Set([...this.#values].flatMap(formsOf))].sort(
      (a, b) => b.length - a.length,
    );
    return this.#forms.reduce((result, form) => result.replaceAll(form, REDACTED), text);
  }
}

export function formsOf(value: string): string[] {
  return [...textFormsOf(value), ...base64FormsOf(value)];
}

export function textFormsOf(value: string): string[] {
  const trimmed = value.trim().toWellFormed();
  const forms = [value, trimmed, JSON.stringify(trimmed).slice(1, -1), encodeURIComponent(trimmed)];
  return forms.filter((form) => form.length >= MIN_LENGTH);
}

export function base64FormsOf(value: string): string[] {
  const forms = [0, 1, 2].map((offset) => base64Core(value.trim(), offset));
  return forms.filter((form) => form.length >= MIN_LENGTH);
}

/** The characters that encode only the value, when `offset` other bytes precede it. */
function base64Core(value: string, offset: number): string {
  const bytes = Buffer.concat([Buffer.alloc(offset), Buffer.from(value)]);
  return bytes
    .toString('base64')
    .slice(Math.ceil((offset * 4) / 3), Math.floor((bytes.length * 4) / 3));
}
