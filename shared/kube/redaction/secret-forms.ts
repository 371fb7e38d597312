import { TextSearch } from './text-search.ts';

/** Shorter pieces of base64 turn up by chance. */
const MIN_BASE64 = 6;

/** Base64 in either alphabet, or escaped for a URL. */
export const ENCODED_RUN = /[\w+/%-]+=*/g;

export interface Forms {
  plain: string[];
  encoded: string[];
}

/** Finds some values in each of the ways in which one is commonly written into other text. */
export class FormSearch {
  readonly #plain: TextSearch;
  readonly #encoded: TextSearch;

  /** `known` keeps each value's forms for the next search, as a key or a kubeconfig has long ones. */
  constructor(values: readonly string[], known = new Map<string, Forms>()) {
    const forms = values.map((value) => {
      const found = known.get(value) ?? formsOf(value);
      known.set(value, found);
      return found;
    });
    this.#plain = new TextSearch(forms.flatMap((each) => each.plain));
    const encoded = forms.flatMap((each) => each.encoded);
    this.#encoded = new TextSearch(encoded, { areEncoded: true });
  }

  /** Base64 goes whole, as the characters beside a value's own hold some of its bits. */
  replace(text: string, replacement: () => string): string {
    const rest = this.#plain.replace(text, replacement);
    if (!this.#encoded.isIn(rest)) return rest;
    return rest.replace(ENCODED_RUN, (run) => (this.#encoded.isIn(run) ? replacement() : run));
  }

  countIn(texts: readonly string[]): number {
    return texts.flatMap((text) =>
      [this.#plain, this.#encoded].flatMap((each) => each.foundIn(text)),
    ).length;
  }
}

function formsOf(value: string): Forms {
  const { text, base64, urlBase64 } = spellingsOf(value);
  return { plain: text, encoded: [...base64, ...urlBase64] };
}

export interface Spellings {
  /** The forms that are replaced as they stand. */
  text: string[];
  /** Those that stand inside base64, at any alignment. */
  base64: string[];
  urlBase64: string[];
}

export function spellingsOf(value: string): Spellings {
  const escaped = escapedFormsOf(value);
  const base64 = escaped
    .flatMap((form) => [0, 1, 2].map((offset) => base64Core(form, offset)))
    .filter((form) => form.length >= MIN_BASE64);
  const text = [value, ...escaped, Buffer.from(value.trim()).toString('hex')];
  return { text, base64, urlBase64: base64.flatMap(inUrls) };
}

function inUrls(base64: string): string[] {
  if (!/[+/]/.test(base64)) return [];
  return [encodeURIComponent(base64), base64.replaceAll('+', '-').replaceAll('/', '_')];
}

/** As JSON, `encodeURIComponent`, `encodeURI`, a form, a URL's login and an API path write it. */
function escapedFormsOf(value: string): string[] {
  const text = value.trim().toWellFormed();
  if (/^[\w.-]*$/.test(text)) return [text];
  const component = encodeURIComponent(text);
  const forms = [
    text,
    JSON.stringify(text).slice(1, -1),
    component,
    encodeURI(text),
    new URLSearchParams({ '': text }).toString().slice(1),
    component.replace(/%2[456BC]/g, decodeURIComponent),
    component.replaceAll('%3A', ':'),
  ];
  return [...new Set(forms)];
}

/** The characters that encode only the value, when `offset` other bytes precede it. */
function base64Core(value: string, offset: number): string {
  const bytes = Buffer.concat([Buffer.alloc(offset), Buffer.from(value)]);
  return bytes
    .toString('base64')
    .slice(Math.ceil((offset * 4) / 3), Math.floor((bytes.length * 4) / 3));
}
