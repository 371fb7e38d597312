import { isUtf8 } from 'node:buffer';
import { decodeBase64 } from '../../base/base64.ts';
import { ENCODED_RUN, type Spellings, spellingsOf } from '../../kube/redaction/secret-forms.ts';
import { mapTexts } from '../../kube/redaction/secret-places.ts';
import { TextSearch } from '../../kube/redaction/text-search.ts';

/** Twelve lower-case letters and digits need no escaping, and pass as a name and as base64. */
export const PLACEHOLDER = /redacted\d[0-9a-z]{3}/;
export const BASE64_RUN = /[A-Za-z0-9+/]+={0,2}/g;
export const ENCODED_PLACEHOLDER = new RegExp(spellingsOf('redacted').base64.join('|'));

const ONLY_PLACEHOLDER = new RegExp(`^${PLACEHOLDER.source}$`);

/** Whether the text is one placeholder, plain or as a Secret's `data` holds it. */
export function isPlaceholder(text: string): boolean {
  return ONLY_PLACEHOLDER.test(text.length === 16 ? decodeBase64(text) : text);
}

/** The text with each run of base64 that holds a placeholder decoded. */
export function decodePlaceholders(text: string): string {
  if (!ENCODED_PLACEHOLDER.test(text)) return text;
  return text.replace(BASE64_RUN, (run) =>
    ENCODED_PLACEHOLDER.test(run) ? decodeBase64(run) : run,
  );
}

export function placeholdersIn(text: string): string[] {
  return decodePlaceholders(decodePlaceholders(text)).match(new RegExp(PLACEHOLDER, 'g')) ?? [];
}

/**
 * Stands in for the secrets of one recording. A value always gets the same placeholder, and a
 * placeholder is only a number, so it tells nothing of the value but what else equals it.
 */
export class Placeholders {
  readonly #given: Map<string, string>;
  readonly #spellings: Map<string, Spellings>;
  readonly #secretOfForm: Map<string, string>;
  readonly #textForms: TextSearch;
  readonly #base64Forms: TextSearch;
  readonly #urlBase64Forms: TextSearch;

  /** `secrets` are masked wherever they turn up in text. `wider` shares its placeholders. */
  constructor(secrets: readonly string[], wider?: Placeholders) {
    this.#given = wider ? wider.#given : new Map();
    const known = wider ? wider.#spellings : undefined;
    this.#spellings = new Map(secrets.map((each) => [each, known?.get(each) ?? spellingsOf(each)]));
    const all = [...this.#spellings];
    const formed = all.flatMap(([secret, { text }]) => text.map((form) => [form, secret] as const));
    // A secret's own placeholder wins over that of another which it is a form of.
    this.#secretOfForm = new Map([...formed, ...secrets.map((each) => [each, each] as const)]);
    this.#textForms = new TextSearch(this.#secretOfForm.keys());
    const searchFor = (kind: keyof Spellings): TextSearch =>
      new TextSearch(
        all.flatMap(([, spellings]) => spellings[kind]),
        { areEncoded: true },
      );
    this.#base64Forms = searchFor('base64');
    this.#urlBase64Forms = searchFor('urlBase64');
  }

  /** The placeholder of a value. An empty one stays empty. */
  readonly of = (value: string): string => {
    if (value === '') return value;
    const placeholder =
      this.#given.get(value) ?? `redacted${(this.#given.size + 1).toString(36).padStart(4, '0')}`;
    this.#given.set(value, placeholder);
    return placeholder;
  };

  /** The values that have a placeholder so far. */
  masked(): Iterable<string> {
    return this.#given.keys();
  }

  knownFor(value: string): string | undefined {
    return this.#given.get(value);
  }

  /** Masks only these secrets within text, with the same placeholders. */
  narrowedTo(secrets: readonly string[]): Placeholders {
    return new Placeholders(secrets, this);
  }

  /** Base64 that decodes to the placeholder of what this decodes to. */
  ofBase64(encoded: string): string {
    const bytes = Buffer.from(encoded, 'base64');
    return btoa(this.of(isUtf8(bytes) ? bytes.toString() : encoded));
  }

  readonly inText = (text: string): string => {
    let result = text;
    if (this.#urlBase64Forms.isIn(result)) {
      result = result.replace(ENCODED_RUN, (run) =>
        this.#urlBase64Forms.isIn(run) ? this.of(run) : run,
      );
    }
    if (this.#base64Forms.isIn(result))
      result = result.replace(BASE64_RUN, (run) => this.#inBase64(run));
    return this.#textForms.replace(result, (form) => this.of(this.#secretOfForm.get(form) ?? form));
  };

  inJson(value: unknown): unknown {
    return this.#secretOfForm.size === 0 ? value : mapTexts(value, this.inText);
  }

  /** Masks inside the encoding, which gives just what a replay gets by encoding the placeholder. */
  #inBase64(run: string): string {
    if (!this.#base64Forms.isIn(run)) return run;
    const bytes = Buffer.from(run, 'base64');
    const encoding = isUtf8(bytes) ? 'utf8' : 'latin1';
    const masked = Buffer.from(this.inText(bytes.toString(encoding)), encoding).toString('base64');
    return this.#base64Forms.isIn(masked) ? this.of(run) : masked;
  }
}
