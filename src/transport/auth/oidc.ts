import { text } from 'node:stream/consumers';
import { abortable } from '../../internal/abort.js';
import { isObject, type JsonObject } from '../../internal/json.js';
import { basicAuthorization } from '../../network/address.js';
import { type FetchOptions, fetchUrl } from '../../network/fetch-url.js';
import { CredentialsError } from '../errors.js';
import { bearer, type Credentials, readPem } from './endpoint.js';

/** The part of an OIDC user that a refresh changes. */
export interface OidcTokens {
  'id-token'?: string | undefined;
  'refresh-token'?: string | undefined;
}

/** The `config` of the auth-provider `oidc`. Its tokens are replaced in place. */
export interface OidcSettings extends OidcTokens {
  readonly 'idp-issuer-url'?: string;
  readonly 'client-id'?: string;
  readonly 'client-secret'?: string;
}

/** The kubeconfig that holds a user's tokens, which other programs refresh too. */
export interface TokenStore {
  /** The tokens that another program has saved since we last read or wrote them, if any. */
  readNewer(): Promise<OidcTokens | undefined>;
  /** Replaces the tokens, unless another program has done so. It warns of a failure. */
  save(tokens: OidcTokens): Promise<void>;
}

/** As in client-go, a token counts as expired a little early, for clocks that differ. */
const expiryMarginMs = 10_000;
const issuerTimeoutMs = 30_000;

/** When a token is due to be replaced. One that is missing or is no JWT is due now. */
function renewAtOf(idToken: string | undefined): number {
  try {
    const claims = Buffer.from(idToken?.split('.')[1] ?? '', 'base64url').toString();
    return (Number((JSON.parse(claims) as { exp?: unknown }).exp) || 0) * 1000 - expiryMarginMs;
  } catch {
    return 0;
  }
}

async function askIssuer(
  url: string,
  options: FetchOptions,
): Promise<{ status: number; answer: JsonObject }> {
  const { status, body } = await fetchUrl(url, {
    ...options,
    signal: AbortSignal.timeout(issuerTimeoutMs),
  });
  const answer = await text(body);
  try {
    const parsed: unknown = JSON.parse(answer);
    return { status, answer: isObject(parsed) ? parsed : {} };
  } catch {
    // The parser's error would quote the tokens.
    return { status, answer: {} };
  }
}

async function refresh(settings: OidcSettings): Promise<OidcTokens> {
  const { 'idp-issuer-url': issuer, 'client-id': id, 'client-secret': secret } = settings;
  const refreshToken = settings['refresh-token'];
  if (!refreshToken) throw new Error('the kubeconfig has no refresh-token; log in again');
  if (!issuer || !id) throw new Error('the kubeconfig needs an idp-issuer-url and a client-id');
  const ca = await readPem(settings, 'idp-certificate-authority');
  const wellKnown = `${issuer.replace(/\/$/, '')}/.well-known/openid-configuration`;
  const discovery = await askIssuer(wellKnown, { ca });
  const url = discovery.answer.token_endpoint;
  if (discovery.status !== 200 || typeof url !== 'string') {
    throw new Error(
      `the issuer's discovery document (${discovery.status}) names no token_endpoint`,
    );
  }
  if (/^https:/i.test(issuer) && !/^https:/i.test(url)) {
    throw new Error("the issuer's token_endpoint is not https:");
  }

  const post = (headers: object, fields: object): ReturnType<typeof askIssuer> => {
    const form = { grant_type: 'refresh_token', refresh_token: refreshToken, ...fields };
    const all = { 'content-type': 'application/x-www-form-urlencoded', ...headers };
    return askIssuer(url, { ca, post: { headers: all, body: String(new URLSearchParams(form)) } });
  };
  const formEncoded = (value = ''): string => String(new URLSearchParams({ '': value })).slice(1);
  // Issuers differ in where they take the client's secret. client-go tries these in this order.
  let reply = await post(
    { authorization: basicAuthorization(formEncoded(id), formEncoded(secret)) },
    {},
  );
  if (reply.status >= 300)
    reply = await post({}, { client_id: id, ...(secret && { client_secret: secret }) });

  const { error, id_token: idToken, refresh_token: rotated } = reply.answer;
  if (reply.status >= 300) {
    // Only a standard code is shown, since a description may quote the token.
    const code = typeof error === 'string' && /^[a-z_]{1,40}$/.test(error) ? ` ${error}` : '';
    throw new Error(`the issuer answered ${reply.status}${code}; log in again`);
  }
  if (typeof idToken !== 'string' || !idToken) {
    throw new Error('the issuer gave no id_token; log in again with the scope "openid"');
  }
  return {
    'id-token': idToken,
    'refresh-token': (typeof rotated === 'string' && rotated) || refreshToken,
  };
}

/** By refresh token, since an issuer may revoke a login whose refresh token is used twice. */
const refreshes = new Map<string | undefined, Promise<OidcTokens>>();

/** It runs on when the client closes, so that a rotated refresh token is not lost. */
async function refreshInPlace(
  settings: OidcSettings,
  store: TokenStore | undefined,
): Promise<void> {
  const key = settings['refresh-token'];
  const running =
    refreshes.get(key) ??
    refresh(settings)
      .then(async (tokens) => {
        await store?.save(tokens);
        return tokens;
      })
      .finally(() => refreshes.delete(key));
  refreshes.set(key, running);
  Object.assign(settings, await running);
}

/** The ID token of an OIDC user, refreshed as kubectl does if it has expired. */
export async function oidcCredentials(
  settings: OidcSettings,
  store: TokenStore | undefined,
  signal: AbortSignal,
): Promise<Credentials> {
  const isValid = (): boolean => Date.now() < renewAtOf(settings['id-token']);
  if (!isValid()) Object.assign(settings, await store?.readNewer());
  try {
    if (!isValid()) await abortable(refreshInPlace(settings, store), signal);
  } catch (error) {
    // Another program may have used the refresh token at the same moment.
    Object.assign(settings, await store?.readNewer());
    if (!isValid()) {
      const { message, code = '' } = error as NodeJS.ErrnoException;
      throw new CredentialsError(`Cannot refresh the expired OIDC token: ${message || code}.`);
    }
  }
  return { headers: bearer(settings['id-token']), renewAt: renewAtOf(settings['id-token']) };
}
