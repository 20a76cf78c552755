/** @import { Bytes } from './messages.js' */

/** @typedef {(method: string, args: object, bytes?: Bytes) => Promise<void>} Send */

const STATES = { CONNECTING: 0, OPEN: 1, CLOSING: 2, CLOSED: 3 }
const GOING_AWAY = 1001

/** As much of a WebSocket as y-websocket uses. Its other end is the bridge in the worker. */
class Pipe {
  readyState = STATES.CONNECTING
  /** @type {((event: Event) => void) | null} */
  onopen = null
  /** @type {((event: MessageEvent) => void) | null} */
  onmessage = null
  /** @type {((event: CloseEvent) => void) | null} */
  onclose = null
  #send
  #editor

  /** @param {Send} send @param {number} editor */
  constructor (send, editor) {
    Object.assign(this, STATES)
    this.#send = send
    this.#editor = editor
    this.#tell('connect', null)
  }

  /** @param {string} method @param {Bytes} bytes */
  #tell (method, bytes) {
    this.#send(method, { editor: this.#editor }, bytes).catch(error => this.ended(GOING_AWAY, error.message))
  }

  /** @param {Uint8Array<ArrayBuffer>} message */
  send (message) { this.#tell('send', message) }

  close () {
    if (this.readyState >= STATES.CLOSING) return
    this.readyState = STATES.CLOSING
    this.#tell('hangUp', null)
  }

  /** The bridge speaks first, and that opens the pipe. @param {Uint8Array<ArrayBuffer>} message */
  received (message) {
    if (this.readyState === STATES.CONNECTING) {
      this.readyState = STATES.OPEN
      this.onopen?.(new Event('open'))
    }
    if (this.readyState === STATES.OPEN) this.onmessage?.(new MessageEvent('message', { data: message.buffer }))
  }

  /** @param {number} code @param {string} reason */
  ended (code, reason) {
    if (this.readyState === STATES.CLOSED) return
    this.readyState = STATES.CLOSED
    this.onclose?.(new CloseEvent('close', { code, reason }))
  }
}

/** The Yjs providers of one room. */
export class Editors {
  /** @type {Map<number, Pipe>} */
  #pipes = new Map()

  /** @param {Send} send */
  constructor (send) {
    const pipes = this.#pipes
    let last = 0
    let first = ''
    const RoomSocket = class extends Pipe {
      /** @param {string} url ends in the provider's name for its document */
      constructor (url) {
        // An app with several documents would otherwise pour them all into this room.
        const [name] = String(url).split('?')
        if (name !== (first ||= name)) throw new Error('A room holds one document: give all its providers the same name.')
        super(send, ++last)
        pipes.set(last, this)
      }
    }
    this.WebSocket = /** @type {typeof WebSocket} */ (/** @type {unknown} */ (Object.assign(RoomSocket, STATES)))
  }

  /** @param {{ editor: number, code: number, reason: string }} event @param {Bytes} message */
  receive ({ editor, code, reason }, message) {
    const pipe = this.#pipes.get(editor)
    if (message) return pipe?.received(message)
    this.#pipes.delete(editor)
    pipe?.ended(code, reason)
  }
}
