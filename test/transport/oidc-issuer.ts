import { mockServer } from '../support/mock-server.js';

/** An unsigned JWT, since a client reads only its expiry. */
export function idToken(subject: string, exp: number): string {
  const parts = [{ alg: 'none' }, { sub: subject, exp }, 'signature'];
  return parts.map((part) => Buffer.from(JSON.stringify(part)).toString('base64url')).join('.');
}

export const expired = idToken('old', 1000);
export const inAnHour = Math.floor(Date.now() / 1000) + 3600;

/**
 * An issuer that takes each refresh token once: `refresh-0` gives `refresh-1` and the ID token of the
 * subject `1`, and so on.
 */
export async function startIssuer({ secretIn = 'header', rotates = true } = {}) {
  const state = { generation: 0, grants: [] as string[], onGrant: (): void => undefined };
  const { access } = await mockServer((response, { request, body }) => {
    const answer = (status: number, json: object) =>
      response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(json));
    if (request.url === '/realm/.well-known/openid-configuration') {
      return answer(200, { token_endpoint: `${access.server}/token` });
    }
    const form = Object.fromEntries(new URLSearchParams(body));
    const login = atob(request.headers.authorization?.slice(6) ?? '');
    state.grants.push(`${login} ${Object.entries(form).sort().join(' ')}`);
    const isKnown =
      secretIn === 'header' ? login === 'cli:s%3A+cret' : form.client_secret === 's: cret';
    if (!isKnown) return answer(401, { error: 'invalid_client' });
    if (form.refresh_token !== `refresh-${rotates ? state.generation : 0}`) {
      return answer(400, { error: 'invalid_grant', error_description: `no ${form.refresh_token}` });
    }
    state.onGrant();
    const next = ++state.generation;
    return answer(200, {
      access_token: 'unused',
      id_token: idToken(String(next), inAnHour + (next - 1) * 3600),
      refresh_token: rotates ? `refresh-${next}` : undefined,
    });
  });
  const config: Record<string, string> = {
    'idp-issuer-url': `${access.server}/realm/`,
    'idp-certificate-authority-data': btoa(access.ca),
    'client-id': 'cli',
    'client-secret': 's: cret',
    'id-token': expired,
    'refresh-token': 'refresh-0',
  };
  const user = (changes: object = {}) => ({
    'auth-provider': { name: 'oidc', config: { ...config, ...changes } },
  });
  return { state, user, ca: access.ca };
}
