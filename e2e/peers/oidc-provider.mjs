// @ts-check
// Runs the certified oidc-provider on a free loopback port, for internal/testidp.
// Prints its issuer, and ends when standard input closes.
//
//   node oidc-provider.mjs CLIENT_JSON
//   PUT /accounts/SUBJECT     with the account's claims adds or changes it
//   DELETE /accounts/SUBJECT  disables it
import { generateKeyPairSync, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import Provider from 'oidc-provider';

/** @type {Map<string, object>} */
const accounts = new Map();

const server = createServer().listen(0, '127.0.0.1');
await once(server, 'listening');
const { port } = /** @type {import('node:net').AddressInfo} */ (server.address());
const issuer = `http://127.0.0.1:${port}`;

const { privateKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
const client = JSON.parse(process.argv[2]);
const provider = new Provider(issuer, {
  clients: [{
    ...client,
    grant_types: ['authorization_code', 'refresh_token'],
    backchannel_logout_session_required: true,
  }],
  jwks: { keys: [privateKey.export({ format: 'jwk' })] },
  cookies: { keys: [randomUUID()] },
  claims: { email: ['email', 'email_verified'], profile: ['name'], groups: ['groups'] },
  features: { backchannelLogout: { enabled: true } },
  rotateRefreshToken: true,
  // The provider's dispatcher calls no loopback address, and the gateway under test has one.
  /** @param {string | URL} url @param {RequestInit} options */
  fetch: (url, options) => fetch(url, String(url) === client.backchannel_logout_uri ? { ...options, dispatcher: undefined } : options),
  /** @param {unknown} _ @param {string} sub */
  findAccount: (_, sub) =>
    accounts.has(sub) ? { accountId: sub, claims: () => ({ ...accounts.get(sub), sub }) } : undefined,
});
const serveProtocol = provider.callback();

server.on('request', async (request, response) => {
  const subject = request.url?.match(/^\/accounts\/([^/?]+)$/)?.[1];
  if (subject === undefined) return serveProtocol(request, response);
  if (request.method === 'PUT') accounts.set(decodeURIComponent(subject), Object(await json(request)));
  if (request.method === 'DELETE') accounts.delete(decodeURIComponent(subject));
  response.writeHead(204).end();
});

process.stdin.on('end', () => process.exit()).resume();
console.log(`issuer ${issuer}`);
