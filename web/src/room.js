/** @import * as API from './api.js' */
/** @import { Channel, Message } from './channel.js' */
/** @import { Bytes } from './messages.js' */
import { Deck } from './deck.js'
import { Editors } from './editors.js'

/** The first byte of y-websocket's messages about the document. */
const SYNC_MESSAGE = 0

/** @implements {API.Room} */
export class Room {
  name = ''
  /** @type {API.Kind} */
  kind = 'deck'
  /** @type {API.ReadMode} */
  read = 'link'
  fragment = ''
  /** @type {API.Status} */
  status = { online: false, waiting: 0, stopped: false, error: null, keyWait: null }
  /** @type {API.Access} */
  grant = { role: 'none', writes: [], comments: [] }
  /** @type {API.Person[]} */
  people = []
  /** @type {API.Room['locks']} */
  locks = []
  unsaved = 0
  url = 'lanyard:'
  deck = new Deck((method, args) => this.#edit(method, args), key => this.#call('asset', { key }))
  // Only a sync message can hold an edit. A cursor that moves must not keep the user from leaving.
  #editors = new Editors((method, args, bytes = null) => bytes?.[0] === SYNC_MESSAGE ? this.#edit(method, args, bytes) : this.#inOrder(method, args, bytes))
  // Tabs must not pass edits to each other past the verifier.
  providerOptions = { WebSocketPolyfill: this.#editors.WebSocket, disableBc: /** @type {const} */ (true) }

  #channel
  #handle
  #events = new EventTarget()
  /** @type {Map<string, Event[]>} notices that nobody has listened for yet */
  #held = new Map([['refused', []], ['warning', []]])
  #closing = new AbortController()
  /** @type {Promise<boolean> | undefined} */
  #persisted

  /** @param {Channel} channel */
  constructor (channel) {
    this.#channel = channel
    this.#handle = channel.newID()
    channel.rooms.set(this.#handle, (kind, message) => this.#receive(kind, message))
    const { signal } = this.#closing
    addEventListener('beforeunload', event => { if (this.unsaved) event.preventDefault() }, { signal })
    addEventListener('online', () => this.sync().catch(() => {}), { signal })
  }

  /** @param {Channel} channel @param {'open' | 'create'} method @param {object} args @param {Bytes} bytes */
  static async enter (channel, method, args, bytes) {
    const room = new Room(channel)
    try {
      return Object.assign(room, /** @type {object} */ (await channel.call(method, args, { room: room.#handle, bytes })))
    } catch (error) {
      room.#forget()
      throw error
    }
  }

  #forget () {
    this.#closing.abort()
    this.#channel.rooms.delete(this.#handle)
  }

  /** @template T @param {string} method @param {object} args @returns {Promise<T>} */
  #call (method, args = {}) { return this.#channel.call(method, args, { room: this.#handle }) }

  /** @param {string} method @param {object} args @param {Bytes} bytes */
  async #inOrder (method, args, bytes) { await this.#channel.exchange(method, args, { room: this.#handle, bytes, ordered: true }) }

  /** @param {string} method @param {object} args @param {Bytes} bytes */
  async #edit (method, args, bytes = null) {
    this.unsaved++
    try {
      await this.#inOrder(method, args, bytes)
    } finally {
      if (--this.unsaved === 0) this.#emit('change', this)
    }
  }

  /** @template {keyof API.Events} K @param {K} kind @param {API.Events[K]} detail */
  #emit (kind, detail) {
    const event = new CustomEvent(kind, { detail })
    if (!this.#held.get(kind)?.push(event)) this.#events.dispatchEvent(event)
  }

  /** @type {API.Room['on']} */
  on (kind, listener) {
    /** @param {Event} event */
    const hear = event => listener(/** @type {CustomEvent} */ (event).detail)
    this.#events.addEventListener(kind, hear)
    for (const event of this.#held.get(kind) ?? []) queueMicrotask(() => hear(event))
    this.#held.delete(kind)
    return () => this.#events.removeEventListener(kind, hear)
  }

  /** @param {string} kind @param {Message} message */
  #receive (kind, { json, bytes }) {
    const value = JSON.parse(json)
    switch (kind) {
      case 'state':
        // A browser that is short of disk may clear a site's storage, and with it unsent edits.
        if (value.status.waiting && !value.status.online) this.#persisted ??= navigator.storage.persist().catch(() => false)
        return this.#emit('change', Object.assign(this, value))
      case 'crash':
        this.status = { ...this.status, online: false, stopped: true, error: { code: '', message: value } }
        return this.#emit('change', this)
      case 'deck':
        return this.#emit('deck', this.deck.take(value))
      case 'editor':
        return this.#editors.receive(value, bytes)
      case 'notice':
        if (value.refused || value.aside) this.#emit('refused', { edits: value.refused ?? [], aside: value.aside })
        if (value.dropped) this.#emit('dropped', { edits: value.dropped, by: value.by })
        if (value.warning) this.#emit('warning', value.warning)
    }
  }

  /** @type {API.Room['sync']} */
  async sync () {
    await this.#channel.call('me', {}, { ordered: true }) // It returns after the edits before it.
    await this.#call('sync')
  }

  /** @type {API.Room['setPresence']} */
  setPresence (state, locks) { return this.#call('presence', { state, locks }) }

  /** @type {API.Room['grants']} */
  grants () { return this.#call('grants') }

  /** @type {API.Room['setGrant']} */
  setGrant (grant) { return this.#call('setGrant', grant) }

  /** @type {API.Room['history']} */
  history () { return this.#call('history') }

  /** @type {API.Room['asides']} */
  asides () { return this.#call('asides') }

  /** @type {API.Room['dropAside']} */
  dropAside (aside) { return this.#call('dropAside', { aside }) }

  /** @type {API.Room['download']} */
  async download (options = {}) {
    const { json, bytes } = await this.#channel.exchange('download', options, { room: this.#handle })
    // Not text/html: opened from a blob URL, the file would run in this origin.
    return new File([bytes ?? ''], JSON.parse(json), { type: 'application/octet-stream' })
  }

  async close () {
    try {
      await this.#edit('close', {})
    } finally {
      this.#forget()
    }
  }
}
