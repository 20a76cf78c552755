package replica

import (
	"fmt"
	"maps"
	"strings"
)

// A budget keeps commenters and scoped writers from swelling a room's state until it
// fits in no checkpoint. It is part of that state, so every replica refuses the same
// batches.
//
// Weighing the state takes as long as writing it, so each batch is charged the most
// that it could add. Now and then the state is weighed, and the charges shrink to their
// share of the true growth. Retyping a word for years costs nothing.
//
// That share is a guess wherever several people's charges meet: it takes one's retyping
// for another's growth. So charges never pile up, and a bulky batch is weighed alone.
type budget struct {
	// Weight is the state's at the time Weighed, or 0 if it has never been weighed.
	Weight  int64 `json:"weight,omitempty"`
	Weighed int64 `json:"weighed,omitempty"`
	// Charged is the sum of all charges since, those of full writers included.
	Charged  int64              `json:"charged,omitempty"`
	Accounts map[string]account `json:"accounts,omitempty"`
}

// An account is what a person, a shared copy or all of a person's guests have added.
type account struct {
	Settled int64 `json:"settled,omitempty"`
	Charged int64 `json:"charged,omitempty"`
	// Unrecorded is set once a batch has been dropped that the state had no room to note.
	Unrecorded bool `json:"unrecorded,omitempty"`
}

const guestsAccount = "guests of "

// An allowance is the limit of one of a member's accounts.
type allowance struct {
	account, whose string
	limit          int64
}

// allowances returns none for a full writer. A guest can make any number of keys, and
// a member many shared copies, so neither gets a budget of its own.
func (m *Member) allowances() []allowance {
	own := allowance{m.Who, m.title(), commenterBudget}
	switch writes := m.Grant.Access.Writes(); {
	case writes.IsWhole():
		return nil
	case !writes.IsZero():
		own.limit = scopedWriterBudget
	}
	invite, invited := m.Grant.Invite()
	if !invited {
		return []allowance{own}
	}
	return []allowance{
		{"copy " + invite.ID, "the holders of this shared copy", own.limit},
		{guestsAccount + m.maker.Who, "the guests of one person", guestsBudget},
	}
}

// A purse is what one batch may add. A Document pays before it changes anything.
type purse struct {
	left, paid int64
	// tightest is the allowance that left comes from, and is zero for sharedBudget.
	tightest allowance
	refusal  error
}

func (b *budget) purse(allowances []allowance) *purse {
	p := &purse{left: sharedBudget - b.Weight - b.Charged}
	for _, a := range allowances {
		if held := b.Accounts[a.account]; a.limit-held.Settled-held.Charged < p.left {
			p.left, p.tightest = a.limit-held.Settled-held.Charged, a
		}
	}
	return p
}

// pay takes size from the purse. What deleting costs may overdraw it, or a full budget
// could never be emptied.
func (p *purse) pay(size int, mayOverdraw bool) bool {
	switch over := p.paid + int64(size) - p.left; {
	case over <= 0 || mayOverdraw && over <= overdraft:
		p.paid += int64(size)
		return true
	case p.tightest.account == "":
		p.refusal = fmt.Errorf("the room would hold more than %d MiB, and the rest is kept for those who may write all of it", sharedBudget>>20)
	default:
		p.refusal = fmt.Errorf("%s may add at most %d MiB to a room: delete some of it, or ask a full writer to make this edit", p.tightest.whose, p.tightest.limit>>20)
	}
	return false
}

func (p *purse) short() bool { return p != nil && p.refusal != nil }

// limited reports whether the author must pay for what they add.
func (a Author) limited() bool { return a.purse != nil && !a.Grant.FullWriter() }

func (b *budget) charge(allowances []allowance, size int64) {
	b.Charged += size
	for _, a := range allowances {
		b.update(a.account, func(held *account) { held.Charged += size })
	}
}

func (b *budget) update(name string, change func(*account)) {
	if b.Accounts == nil {
		b.Accounts = map[string]account{}
	}
	held := b.Accounts[name]
	change(&held)
	b.Accounts[name] = held
}

// settle shares out the growth since the last weighing by the charges. If the state has
// shrunk, it shares out that by what each has added.
func (b *budget) settle(weight, t int64) {
	growth, settled := weight-b.Weight, int64(1)
	for name, held := range b.Accounts {
		if !strings.HasPrefix(name, guestsAccount) { // which counts the same bytes again
			settled += held.Settled
		}
	}
	for name, held := range b.Accounts {
		switch {
		case growth < 0:
			held.Settled = max(0, held.Settled+held.Settled*growth/max(1, settled))
		case growth < b.Charged:
			held.Settled += held.Charged * growth / b.Charged
		default:
			held.Settled += held.Charged
		}
		held.Charged = 0
		if b.Accounts[name] = held; held == (account{}) {
			delete(b.Accounts, name)
		}
	}
	b.Weight, b.Weighed, b.Charged = weight, t, 0
}

// weighingDue bounds the share of a replica's time that weighing takes.
func (b *budget) weighingDue(t int64) bool {
	return b.Charged >= weighStep || b.Charged > 0 && t-b.Weighed >= weighInterval
}

func (r *Replica) weight() int64 { return int64(len(r.encodeHeader(private{})) + r.doc.weight()) }

// spend applies a batch if the budget can pay for it and for fee. If it cannot, and
// reweigh has changed it, spend tries once more.
func (b *budget) spend(doc Document, by Author, body []byte, fee int, reweigh func() bool) ([]Verdict, *purse) {
	allowances := by.allowances()
	for again := false; ; again = true {
		by.purse = b.purse(allowances)
		var verdicts []Verdict
		switch {
		case !by.limited():
			by.purse.paid = int64(fee + len(body))
			verdicts = doc.apply(by, body)
		case int64(len(body)) > allowances[0].limit: // not worth parsing
			by.purse = &purse{tightest: allowances[0]}
			by.purse.pay(len(body), false)
			return dropWhole(by.purse.refusal), by.purse
		case fee > 0 && !by.purse.pay(fee, true):
			verdicts = dropWhole(by.purse.refusal)
		default:
			verdicts = doc.apply(by, body)
		}
		if !by.purse.short() || again || !reweigh() {
			return verdicts, by.purse
		}
	}
}

// applyOnBudget applies a batch of the log. record is false if it is a new actor's and
// the state may not even note that it was dropped.
func (r *Replica) applyOnBudget(by Author, payload Payload, t int64) (verdicts []Verdict, record bool) {
	b, allowances := r.budget, by.allowances()
	weigh := func(due bool) bool {
		if due {
			b.settle(r.weight(), t)
		}
		return due
	}
	inUse := b.Weight > 0 || allowances != nil
	bulky := inUse && int64(len(payload.Body)) >= max(bulkyBytes, b.Weight/128)
	weigh(inUse && (b.Weight <= 0 || bulky && b.Charged > 0 || b.Charged >= max(weighStep, b.Weight/8)))
	fee := 0
	if r.batches[by.Actor] == 0 {
		fee = actorBytes
	}
	verdicts, p := b.spend(r.doc, by, payload.Body, fee, func() bool { return weigh(b.weighingDue(t)) })
	switch {
	case !p.short():
		b.charge(allowances, p.paid)
		weigh(bulky)
	case int64(fee) <= p.paid:
		b.charge(allowances, int64(fee))
	default:
		b.update(allowances[0].account, func(held *account) { held.Unrecorded = true })
		return verdicts, false
	}
	if fee > 0 && payload.Batch > 1 && allowances != nil && b.Accounts[allowances[0].account].Unrecorded {
		r.drops[by.Actor] = payload.Batch - 1 // They may have been among those.
	}
	return verdicts, true
}

// tryOnBudget applies the user's new batch to a view, unless the log has no room for it
// even now. It charges nothing.
func (l *Local) tryOnBudget(view Document, by Author, body []byte) []Verdict {
	var b budget
	if l.budget != nil {
		b = *l.budget
	}
	verdicts, _ := b.spend(view, by, body, 0, func() bool {
		if b.Charged == 0 {
			return false
		}
		b.Accounts = maps.Clone(b.Accounts)
		b.settle(l.weight(), l.t)
		return true
	})
	return verdicts
}
