/** @import { Lanyard, Room } from '../src/api.js' */
/** @import { Child } from './dom.js' */
import { connect } from '../src/index.js'
import { ask, avatar, button, codeOf, div, fill, h, messageOf } from './dom.js'
import { homeView } from './home.js'
import { roomView } from './room.js'
import { scripts } from './trusted.js'

const page = /** @type {HTMLElement} */ (document.getElementById('page'))
const home = location.origin + location.pathname

const brand = () => h('a', { className: 'brand', href: home, ariaLabel: 'Lanyard: your rooms' },
  h('img', { src: new URL('../design/logo.svg', import.meta.url).href, alt: '', width: 24, height: 24 }), h('span', {}, 'Lanyard'))

/** @param {string} title @param {string} text @param {Child[]} actions */
function message (title, text, ...actions) {
  fill(page, h('div', { className: 'lone stack', role: 'main' }, brand(), div('card', div('body', h('h1', {}, title), h('p', { className: 'soft' }, text), div('row', ...actions)))))
}

/** @param {Lanyard} lanyard */
async function signOut (lanyard) {
  try {
    await lanyard.logout()
  } catch (error) {
    if (codeOf(error) !== 'unsent') throw error
    await ask('Sign out and lose edits?', 'Discard them', () => lanyard.logout({ discard: true }), h('p', {}, `${messageOf(error)} Signing out deletes them.`))
  }
  if (!lanyard.me) location.replace(home)
}

/** @param {Lanyard} lanyard @param {{ heading?: Child[], actions?: Child[], body: Child }} view */
function show (lanyard, { heading = [], actions = [], body }) {
  const name = lanyard.me?.name ?? ''
  fill(page, h('header', { className: 'top' }, brand(), ...heading,
    div('who', ...actions, avatar(name), button(`Sign out ${name}`, () => signOut(lanyard), 'quiet bare', 'leave'))), body)
}

/** @param {Lanyard} lanyard @param {Room} room */
function enter (lanyard, room) {
  // The room is in this browser now, so its key can leave the address bar.
  history.replaceState(null, '', `${home}#${room.name}`)
  show(lanyard, roomView(lanyard, room))
}

/** @param {Lanyard} lanyard */
async function route (lanyard) {
  const signIn = (/** @type {string} */ label) => button(label, () => lanyard.login({ again: true }), 'primary')
  if (lanyard.loginError) return message('You are not signed in', messageOf(lanyard.loginError), signIn('Try again'))
  if (!lanyard.me) {
    return message(location.hash ? 'Sign in to open this room' : 'Work together, privately',
      'Use your organisation’s account. Documents are decrypted in this browser, and no server can read them.', signIn('Sign in'))
  }
  if (!location.hash) return show(lanyard, { body: await homeView(lanyard, room => enter(lanyard, room)) })
  fill(page, h('p', { className: 'waiting', role: 'status' }, 'Opening the room…'))
  try {
    enter(lanyard, await lanyard.open(location.hash))
  } catch (error) {
    const next = codeOf(error) === 'login-required' ? signIn('Sign in again') : button('Try again', () => location.reload(), 'primary')
    message('This room did not open', messageOf(error), next, h('a', { className: 'button', href: home }, 'Your rooms'))
  }
}

addEventListener('hashchange', () => location.reload())
try {
  const worker = new Worker(scripts.createScriptURL(new URL('../src/worker.js', import.meta.url).href), { type: 'module' })
  await route(await connect(new URL('..', home).href, { worker, loginPage: home }))
} catch (error) {
  message('Lanyard could not start', messageOf(error), button('Try again', () => location.reload(), 'primary'))
}
// Without it, as in a private window, the page only needs the network to load.
navigator.serviceWorker?.register(scripts.createScriptURL(`${home}offline.js`)).catch(() => {})
