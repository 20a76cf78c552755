// @ts-check
// Measures one npm library as measure.go does. Arguments: the package's name and a trace's path.
// It runs in the folder where the package is installed, with --expose-gc.
import { createReadStream } from 'node:fs'
import { json } from 'node:stream/consumers'
import { setTimeout } from 'node:timers/promises'
import { createGunzip } from 'node:zlib'

/**
 * @typedef {object} Document
 * @property {(pos: number, text: string) => void} insert
 * @property {(pos: number, length: number) => void} remove
 * @property {(fn: (update: Uint8Array) => void) => void} onUpdate
 * @property {(update: Uint8Array) => void} apply
 * @property {() => Uint8Array} encode
 * @property {() => string} text
 * @property {() => void} free
 */

// Node counts WebAssembly's memory nowhere, so each library's is noted as it loads.
/** @type {WebAssembly.Memory[]} */
const memories = []
WebAssembly.Instance = class extends WebAssembly.Instance {
  /** @param {WebAssembly.Module} module @param {WebAssembly.Imports} [imports] */
  constructor (module, imports) {
    super(module, imports)
    memories.push(...Object.values(this.exports).filter(value => value instanceof WebAssembly.Memory))
  }
}

const [name, path] = process.argv.slice(-2)
const imported = await import(name)
const library = imported.default ?? imported
/** @type {{endContent: string, txns: {patches: [number, number, string][]}[]}} */
const trace = await json(createReadStream(path).pipe(createGunzip()))
const CLIENT_ID = 3_000_000_000

/** @param {number} clientID @returns {Document} */
function openYjs (clientID) {
  const doc = name === 'yjs' ? Object.assign(new library.Doc(), { clientID }) : new library.YDoc({ clientID })
  const text = doc.getText('text')
  return {
    insert: (pos, inserted) => text.insert(pos, inserted),
    remove: (pos, length) => text.delete(pos, length),
    onUpdate: fn => doc.on('update', fn),
    apply: update => library.applyUpdate(doc, update),
    encode: () => library.encodeStateAsUpdate(doc),
    text: () => text.toString(),
    free: () => { text.free?.(); doc.free?.() }
  }
}

/** @param {number} clientID @returns {Document} */
function openLoro (clientID) {
  const doc = new library.LoroDoc()
  doc.setPeerId(clientID)
  const text = doc.getText('text')
  return {
    insert: (pos, inserted) => { text.insert(pos, inserted); doc.commit() },
    remove: (pos, length) => { text.delete(pos, length); doc.commit() },
    onUpdate: fn => { subscriptions.push(doc.subscribeLocalUpdates(fn)) },
    apply: update => doc.import(update),
    encode: () => doc.export({ mode: 'snapshot' }),
    text: () => text.toString(),
    free: () => { text.free(); doc.free() }
  }
}

/** Loro ends a subscription once its handle is collected. @type {unknown[]} */
const subscriptions = []
const open = name === 'loro-crdt' ? openLoro : openYjs

/** @param {Document} doc */
function check (doc) {
  if (doc.text() !== trace.endContent) throw new Error('the final text is wrong')
  return doc
}

/** @param {Document} doc */
function replay (doc) {
  for (const txn of trace.txns) {
    for (const [pos, deleted, inserted] of txn.patches) {
      if (deleted > 0) doc.remove(pos, deleted)
      if (inserted !== '') doc.insert(pos, inserted)
    }
  }
  return check(doc)
}

/** @param {Uint8Array[]} updates */
function receive (updates) {
  const doc = open(1)
  for (const update of updates) doc.apply(update)
  return check(doc)
}

function cpuTime () {
  const { user, system } = process.cpuUsage()
  return (user + system) / 1000
}

/** @param {() => void} job @param {number} [spent] on a first run, if there has been one */
function cpuMillis (job, spent) {
  globalThis.gc?.()
  let start = cpuTime()
  if (spent === undefined) job()
  spent ??= cpuTime() - start
  let runs = 1
  if (spent < 2000) {
    start = cpuTime()
    for (runs = 0, spent = 0; spent < 500; runs++, spent = cpuTime() - start) job()
  }
  return spent / runs
}

function heapMiB () {
  globalThis.gc?.()
  globalThis.gc?.()
  const { heapUsed, external } = process.memoryUsage()
  return memories.reduce((sum, memory) => sum + memory.buffer.byteLength, heapUsed + external) / 2 ** 20
}

// WebAssembly's memory never shrinks, so documents are weighed before any is freed.
await setTimeout(100) // lets go of the streams
const empty = heapMiB()
const start = cpuTime()
const first = replay(open(CLIENT_ID))
const firstMillis = cpuTime() - start
const edited = heapMiB() - empty
const encoded = first.encode()
const before = heapMiB()
const copies = Array.from({ length: 10 }, () => receive([encoded]))
const loaded = (heapMiB() - before) / copies.length
for (const doc of copies) doc.free()

/** @type {Uint8Array[]} */
let updates = []
const local = cpuMillis(() => replay(open(CLIENT_ID)).free(), firstMillis)
const emit = cpuMillis(() => {
  const doc = open(CLIENT_ID)
  updates = []
  doc.onUpdate(update => updates.push(update))
  replay(doc).free()
})
const remote = cpuMillis(() => receive(updates).free())
updates = []
const encode = cpuMillis(() => first.encode())
const load = cpuMillis(() => receive([encoded]).free())
console.log(JSON.stringify({ local, emit, remote, encode, load, edited, loaded }))
