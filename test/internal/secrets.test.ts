import { describe, expect, test } from 'vitest';
import { hidden, hideSecrets } from '../../src/internal/secrets.js';

const shown = (value: unknown) => JSON.stringify(hideSecrets(value));

describe('a credential is hidden', () => {
  test.each([
    `${'x'.repeat(5000)};password=hunter2;y`,
    'Server=db;Pwd=hunter2',
    'jdbc:postgresql://db/x?user=a&password=hunter2',
    '-Djavax.net.ssl.trustStorePassword=hunter2',
    'export PGPASSWORD="hunter2"',
    'a = 1\ndb.password = hunter2\n',
    'a: 1\nclientSecret: hunter2\n',
    'password:hunter2',
    'db-password:hunter2',
    '{"apiKey":"hunter2"}',
    JSON.stringify('{"password":"hunter2"}'),
    '{"env":[{"name":"DB_PASSWORD","value":"hunter2"}]}',
    '- name: TOKEN\n  value: hunter2',
    '{"args":["--password","hunter2"]}',
    'args:\n- --password\n- hunter2',
    '<password>hunter2</password>',
    'run --token hunter2 --quiet',
    'requirepass hunter2\nport 1',
    "CREATE USER a WITH PASSWORD 'hunter2';",
    "CREATE USER a IDENTIFIED BY 'hunter2';",
    'mysql -h db -phunter2',
    'redis-cli -a hunter2 ping',
    'curl -u me:hunter2 example.com',
    'Authorization: Basic hunter2',
    'Bearer hunter2',
    'redis://:hunter2@db',
    'postgres://me:hunter2/x@db',
    'https://hunter2@example.com',
    'me:hunter2@tcp(db)/x',
    '-----BEGIN RSA PRIVATE KEY-----\nhunter2',
    'kind: Secret\ndata:\n  a: hunter2',
  ])('in the text %.60j', (text) => {
    expect(hideSecrets({ env: [{ name: 'OPTIONS', value: text }] })).toEqual({
      env: [{ name: 'OPTIONS', value: hidden }],
    });
  });

  test.each<object>([
    { args: ['--password', 'hunter2', '--plain'] },
    { args: ['-db.pass', '-hunter2', '--plain'] },
    { command: ['run', '--api-key=hunter2', 'plain'] },
    { command: ['run', '-p', 'hunter2', 'plain'] },
    { command: ['mysql', '-phunter2', 'plain'] },
    { command: ['run', '--password'], args: ['hunter2', 'plain'] },
    { command: ['redis-cli'], args: ['-a', 'hunter2', 'plain'] },
    { command: ['curl', '-u', 'me:hunter2', 'plain'] },
    {
      env: [
        { name: 'DB_PASS', value: 'hunter2' },
        { name: 'A', value: 'plain' },
      ],
    },
    { httpHeaders: [{ name: 'Authorization', value: 'hunter2' }], path: 'plain' },
    { adminPass: 'hunter2', user: 'plain' },
    { password: { value: 'hunter2', name: 'plain' } },
    { passwords: { alice: 'hunter2' }, tokens: ['hunter2'], a: 'plain' },
    { template: { kind: 'Secret', metadata: { name: 'plain' }, data: { a: 'hunter2' } } },
    { template: { stringData: { a: 'hunter2' }, type: 'plain' } },
  ])('in %j, and nothing beside it', (value) => {
    expect(shown(value)).not.toContain('hunter2');
    expect(shown(value)).toContain('plain');
  });
});

test.each<object>([
  { image: 'external-secrets:v1' },
  { image: 'my-token:v1' },
  { image: 'ghcr.io/external-secrets/external-secrets:v2@sha256:ab' },
  { args: ['--sidecar=example.com/my-secret:v1', 'vault-secrets-operator:1.2'] },
  { args: ['--enable-secrets', '--tls-secret-name', 'db-secret', '--token-file=/run/token'] },
  { args: ['--password=$(PASSWORD)', '--use-token=true', '-p', '8080', 'mkdir', '-p', '/a'] },
  { secret: { secretName: 'db-password', defaultMode: 420, items: [{ key: 'password' }] } },
  { secretKeyRef: { name: 'db-secret', key: 'password' }, existingSecret: 'db' },
  { imagePullSecrets: [{ name: 'registry-token' }], automountServiceAccountToken: false },
  { certificateRefs: [{ kind: 'Secret', name: 'tls' }] },
  { env: [{ name: 'DB_PASSWORD_FILE', value: '/run/secrets/password' }] },
  { labels: { 'app.kubernetes.io/name': 'external-secrets' } },
  { resources: ['secrets'], url: 'ssh://git@example.com/a' },
])('%j is shown', (value) => {
  expect(hideSecrets(value)).toEqual(value);
});

test.each(['secret', 'secret ', '://a:', '://', 'login ', ':', '--token '])(
  'half a megabyte of %j is searched to the end',
  (unit) => {
    const text = `${unit.repeat(500_000 / unit.length)}\npassword=hunter2`;
    expect(hideSecrets({ text })).toEqual({ text: hidden });
  },
);
