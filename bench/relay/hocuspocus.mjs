// @ts-check
// Serves Hocuspocus with SQLite on loopback, and prints its port. It runs in the folder where the
// packages are installed, and ends with its input. Arguments: the database's path, and the
// milliseconds between two saves of a document that is being edited.
const [database, interval] = process.argv.slice(-2)
const [{ Server }, { SQLite }] = await Promise.all(['server', 'extension-sqlite'].map(name => import(`@hocuspocus/${name}`)))

const server = new Server({
  address: '127.0.0.1',
  port: 0,
  quiet: true,
  debounce: Number(interval),
  maxDebounce: Number(interval),
  extensions: [new SQLite({ database })]
})
await server.listen()
console.log(server.address.port)
process.stdin.on('end', () => process.exit()).resume()
