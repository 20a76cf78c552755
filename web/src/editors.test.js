import assert from 'node:assert/strict'
import { test } from 'node:test'
import { Editors } from './editors.js'

test('a room takes providers of one document only', () => {
  const connected = []
  const { WebSocket } = new Editors(async (method, { editor }) => { connected.push(editor) })
  new WebSocket('lanyard:/notes')
  assert.throws(() => new WebSocket('lanyard:/diary'), /one document/)
  new WebSocket('lanyard:/notes?again')
  assert.deepEqual(connected, [1, 2])
})
