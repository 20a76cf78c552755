// @ts-check
// Times Bento's engine as main.go times ours. The argument is the engine's module. Each
// line of input is a job of jobs.go, and gets one line in answer.
import { createInterface } from 'node:readline'
import { pathToFileURL } from 'node:url'

/**
 * @typedef {object} Engine
 * @property {(doc: object) => void} adopt
 * @property {(doc: object, ops: object[]) => void} apply
 * @property {(before: object, after: object, options: {text: boolean}) => object[]} diff
 * @property {(doc: object, fork: object, state: object) => void} mergeSnapshot
 */

/**
 * @typedef {object} Job
 * @property {'apply' | 'diff' | 'merge'} kind
 * @property {number} runs
 * @property {string} document
 * @property {string} state
 * @property {string} input
 * @property {string} inputState
 */

const { SyncState } = await import(pathToFileURL(process.argv[process.argv.length - 1]).href)
const ACTOR = '9bento'

/** @param {Job} job @returns {{engine: Engine, doc: object}} */
function load (job) {
  const doc = JSON.parse(job.document)
  const engine = job.state === '' ? new SyncState(ACTOR) : SyncState.fromJSON(ACTOR, JSON.parse(job.state))
  engine.adopt(doc)
  return { engine, doc }
}

/** @param {Job} job @param {Engine} engine @param {object} doc */
function run (job, engine, doc) {
  const input = JSON.parse(job.input)
  if (job.kind === 'diff') return JSON.stringify(engine.diff(doc, input, { text: true }))
  if (job.kind === 'merge') engine.mergeSnapshot(doc, input, JSON.parse(job.inputState))
  else engine.apply(doc, input)
  return JSON.stringify(doc)
}

for await (const line of createInterface({ input: process.stdin })) {
  /** @type {Job} */
  const job = JSON.parse(line)
  const loaded = Array.from({ length: job.runs }, () => load(job))
  let result = ''
  globalThis.gc?.()
  const start = process.cpuUsage()
  for (const { engine, doc } of loaded) result = run(job, engine, doc)
  const { user, system } = process.cpuUsage(start)
  console.log(JSON.stringify({ millis: (user + system) / 1000 / job.runs, result }))
}
