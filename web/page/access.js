/** @import { Grant, Role, Room } from '../src/api.js' */
import { button, div, field, fill, form, h, messageOf, report, select, time, toast } from './dom.js'
import { labelOf, slideName } from './model.js'
import { roleName } from './people.js'

/** @type {[Role, string][]} */
const ROLES = /** @type {const} */ (['reader', 'commenter', 'writer', 'owner']).map(role => [role, roleName(role)])

/** @param {Grant} grant */
const subjectOf = ({ subject }) => subject.kind === 'everyone' ? `Everyone ${subject.provider ? `at ${subject.provider}` : 'who can sign in'}` : subject.kind === 'group' ? `Group ${subject.name}` : subject.name ?? ''

/** @param {Room} room */
export function accessPanel (room) {
  const { deck } = room
  const grants = h('ul', { className: 'stack grants' })
  const kind = select({ name: 'kind' }, [['user', 'A person'], ['group', 'A group'], ['everyone', 'Everyone in the organisation']])
  const name = h('input', { name: 'name', autocomplete: 'off', spellcheck: false })
  const role = select({ name: 'role' }, ROLES)
  const slides = h('select', { multiple: true, name: 'slides' })
  const [nameField, slidesField] = [field('Email', name), field('Only on these slides', slides, 'Choose none for the whole document.')]

  const adder = form('stack', async () => {
    const subject = { kind: /** @type {Grant['subject']['kind']} */ (kind.value), name: nameField.hidden ? undefined : name.value.trim() }
    const scope = slidesField.hidden ? [] : [...slides.selectedOptions].map(option => option.value)
    await set({ subject, role: /** @type {Role} */ (role.value), scope: scope.length ? scope : undefined })
    adder.reset()
    adapt()
  }, h('h2', {}, 'Give access'), field('To', kind), nameField, field('Role', role), slidesField, h('button', { className: 'primary' }, 'Give access'))

  function adapt () {
    name.required = !(nameField.hidden = kind.value === 'everyone')
    nameField.children[0].textContent = kind.value === 'group' ? 'Group' : 'Email'
    slidesField.hidden = room.kind !== 'deck' || (role.value !== 'writer' && role.value !== 'commenter')
  }
  adder.onchange = adapt

  /** @param {Grant} grant */
  async function set (grant) {
    const result = await room.setGrant(grant)
    show(result.grants)
    for (const wider of result.wider ?? []) toast(`${subjectOf(grant)} also has the role of ${wider.role}, through another grant: ${subjectOf(wider)}.`, 'warn')
  }

  /** @param {Grant[]} all */
  function show (all) {
    fill(grants, ...all.map(grant => {
      const choice = select({ ariaLabel: `Role of ${subjectOf(grant)}` }, ROLES)
      choice.value = grant.role
      choice.onchange = () => {
        const scope = choice.value === 'writer' || choice.value === 'commenter' ? grant.scope : undefined
        set({ ...grant, scope, role: /** @type {Role} */ (choice.value) }).catch(error => { choice.value = grant.role; report(error) })
      }
      const remove = button(`Remove ${subjectOf(grant)}`, () => set({ subject: grant.subject, role: 'none' }), 'quiet bare', 'close')
      return h('li', {}, div('about', h('bdi', {}, subjectOf(grant)),
        Array.isArray(grant.scope) && h('small', {}, `On ${grant.scope.map(id => slideName(deck, id)).join(', ')}`),
        grant.expires && h('small', {}, 'Until ', time(grant.expires))), choice, remove)
    }))
  }

  function open () {
    fill(slides, ...deck.order.map((id, index) => h('option', { value: id }, `${index + 1}. ${labelOf(deck, id)}`)))
    adapt()
    room.grants().then(show, error => fill(grants, h('li', { className: 'note bad' }, messageOf(error))))
  }
  return { node: div('stack access', h('h2', {}, 'Who has access'), grants, adder), open }
}
