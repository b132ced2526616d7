import { readFileSync, statSync } from 'node:fs';
import { resolve } from 'node:path';
import { sleep } from '../../internal/abort.js';
import { cloneJson, equalJson, isObject, type JsonObject } from '../../internal/json.js';
import { entriesOf, type KubeconfigFile, parseKubeconfig } from './kubeconfig-file.js';
import type { OidcSettings, OidcTokens, TokenStore } from './oidc.js';
import { replaceKubeconfig } from './replace-kubeconfig.js';

const tokenNames = ['id-token', 'refresh-token'] as const;
const saveAttempts = 20;
const lockWaitMs = 100;

function tokensOf(settings: OidcTokens): OidcTokens {
  return Object.fromEntries(tokenNames.map((name) => [name, settings[name] || undefined]));
}

/** Swaps the tokens in the text, which keeps comments and layout. The caller checks the result. */
function replaceTokens(text: string, before: OidcTokens, after: OidcTokens): string {
  const changed = tokenNames.filter((name) => before[name] !== after[name]);
  return changed.reduce((edited, name) => {
    const old = (before[name] ?? '').replace(/\W/g, '\\$&');
    const setting = new RegExp(`(${name}["']?:\\s*)(["']?)${old}\\2(?=[\\s,}]|$)`, 'g');
    return edited.replace(setting, (_, key: string) => key + JSON.stringify(after[name]));
  }, text);
}

/** The tokens of one OIDC user in the kubeconfig file that defines the user. */
export class SavedTokens implements TokenStore {
  readonly #path: string;
  readonly #user: string | undefined;
  readonly #login: OidcSettings;
  readonly #warn: (message: string) => void;
  /** What the file held when we last read or wrote it. */
  #known: OidcTokens;

  constructor(
    path: string,
    user: string | undefined,
    login: OidcSettings,
    warn: (message: string) => void,
  ) {
    this.#path = resolve(path);
    this.#user = user;
    this.#login = login;
    this.#warn = warn;
    this.#known = tokensOf(login);
  }

  async readNewer(): Promise<OidcTokens | undefined> {
    try {
      const settings = this.#settingsIn(await parseKubeconfig(this.#readBytes(), this.#path));
      if (!settings || equalJson(tokensOf(settings), this.#known)) return undefined;
      return (this.#known = tokensOf(settings));
    } catch {
      // The tokens in memory may still do.
      return undefined;
    }
  }

  async save(tokens: OidcTokens): Promise<void> {
    try {
      for (let attempt = 0; attempt < saveAttempts; attempt++) {
        if (await this.#trySave(tokens)) return;
        await sleep(lockWaitMs);
      }
      throw new Error(`${this.#path}.lock is held; delete it if no kubectl is running`);
    } catch (error) {
      const { code, message } = error as NodeJS.ErrnoException;
      this.#warn(
        `The refreshed OIDC token was not saved to ${this.#path}, so you may have to log in again: ${code ?? message}`,
      );
    }
  }

  #readBytes(): Buffer {
    // Reading a pipe for the second time would wait for ever.
    if (!statSync(this.#path).isFile()) throw new Error('it is not a regular file');
    return readFileSync(this.#path);
  }

  /** The user's settings in a file, unless they now belong to another issuer or client. */
  #settingsIn(file: KubeconfigFile): JsonObject | undefined {
    const provider = entriesOf(file, 'user').get(this.#user)?.['auth-provider'];
    const config = isObject(provider) && isObject(provider.config) ? provider.config : undefined;
    const names = ['idp-issuer-url', 'client-id'] as const;
    return names.every((name) => config?.[name] === this.#login[name]) ? config : undefined;
  }

  async #trySave(tokens: OidcTokens): Promise<boolean> {
    const bytes = this.#readBytes();
    const file = await parseKubeconfig(bytes, this.#path);
    const wanted = { ...file, content: cloneJson(file.content) };
    const settings = this.#settingsIn(wanted);
    // Someone has logged in again, or removed the user.
    if (!settings || tokensOf(settings)['refresh-token'] !== this.#known['refresh-token'])
      return true;
    const edited = replaceTokens(file.text, tokensOf(settings), tokens);
    Object.assign(settings, tokens);
    const text = (await this.#holds(edited, wanted)) ? edited : await this.#rewrite(wanted);
    if (!replaceKubeconfig(this.#path, bytes, text)) return false;
    this.#known = tokensOf(tokens);
    return true;
  }

  async #holds(text: string, { content }: KubeconfigFile): Promise<boolean> {
    const parsed = await parseKubeconfig(Buffer.from(text), this.#path).catch(() => undefined);
    return equalJson(parsed?.content, content);
  }

  /** Writes the whole file anew, as kubectl always does. */
  async #rewrite(wanted: KubeconfigFile): Promise<string> {
    const text = /^\s*\{/.test(wanted.text)
      ? `${JSON.stringify(wanted.content, null, 2)}\n`
      : (await import('../../manifest/format-yaml.js')).formatYaml(wanted.content);
    if (!wanted.hasMoreDocuments && (await this.#holds(text, wanted))) return text;
    throw new Error('it cannot be rewritten without loss');
  }
}
