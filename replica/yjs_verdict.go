package replica

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/lanyard-sso/lanyard/crdt/yjs"
)

// commentsRoot is the root of a Yjs document in which commenters may write.
const commentsRoot = "comments"

// claims says whose each client id is.
type claims struct {
	ids    map[yjs.ClientID]claim
	counts map[string]int // of ids, by who
}

type claim struct {
	who string
	// retired is set once an update under the id has been dropped. Its editor still
	// holds those clocks, so nothing else may ever take them.
	retired bool
}

func newClaims() claims { return claims{map[yjs.ClientID]claim{}, map[string]int{}} }

// take gives who each id that an update adds to, unless it is another person's.
func (c claims) take(who string, overlaps []yjs.Overlap, retire bool) {
	for _, o := range overlaps {
		old, used := c.ids[o.Client]
		switch {
		case !o.Adds:
		case used && old.who == who:
			c.ids[o.Client] = claim{who, old.retired || retire}
		case !used && c.counts[who] < maxYjsClients:
			c.ids[o.Client] = claim{who, retire}
			c.counts[who]++
		}
	}
}

// growth is at least what take would add to a checkpoint.
func (c claims) growth(who string, overlaps []yjs.Overlap) (size int) {
	const idBytes = 16
	for _, o := range overlaps {
		if _, used := c.ids[o.Client]; o.Adds && !used {
			size += idBytes
		}
	}
	if size > 0 && c.counts[who] == 0 {
		size += len(who) + idBytes
	}
	return size
}

// check finds structs that who may not add, and those that would be ignored though
// the room may have something else under their ids.
func (c claims) check(who string, overlaps []yjs.Overlap) error {
	count := c.counts[who]
	for _, o := range overlaps {
		old, used := c.ids[o.Client]
		switch {
		case o.Match == yjs.Different:
			return fmt.Errorf("the room has other edits under Yjs client id %d", o.Client)
		case used && old.who != who && (o.Adds || o.Match == yjs.Unsure):
			return errForeignID(o.Client)
		case old.retired && o.Adds:
			return fmt.Errorf("the Yjs client id %d is retired, since an update under it was dropped", o.Client)
		case !used:
			count++
		}
	}
	if count > maxYjsClients {
		return fmt.Errorf("one person may use at most %d Yjs client ids in a room", maxYjsClients)
	}
	return nil
}

// checkOwners finds an id that c and other give to different people.
func (c claims) checkOwners(other claims, overlaps []yjs.Overlap) error {
	for _, o := range overlaps {
		if a, b := c.ids[o.Client].who, other.ids[o.Client].who; a != "" && b != "" && a != b {
			return errForeignID(o.Client)
		}
	}
	return nil
}

func errForeignID(client yjs.ClientID) error {
	return fmt.Errorf("the Yjs client id %d belongs to another person", client)
}

// yjsRules is the table of roles: what one author may change in a Yjs document.
type yjsRules struct {
	Author
	claims claims
	writes map[string]bool // by root, since each answer costs a keyed hash
}

func (y *Yjs) rules(by Author) yjsRules { return yjsRules{by, y.claims, map[string]bool{}} }

// allow judges a change in a root, to something that may be another person's.
func (r yjsRules) allow(root string, foreign bool) error {
	writes, known := r.writes[root]
	if !known {
		writes = r.mayWrite(root)
		r.writes[root] = writes
	}
	switch {
	case writes:
		return nil
	case root != commentsRoot && !r.Grant.Access.Writes().IsZero():
		return errors.New("this root is outside the writer's scope")
	case root != commentsRoot:
		return fmt.Errorf("%s may not change this root", r.title())
	case !r.mayComment(root):
		return fmt.Errorf("%s may not comment without `%s` in their scope", r.title(), commentsRoot)
	case foreign:
		return errors.New("only a writer of this root may change another person's comment")
	}
	return nil
}

func (r yjsRules) allowInsert(in yjs.Insert) error {
	return r.allow(in.Root, in.Parent == yjs.InExisting && r.claims.ids[in.Owner].who != r.Who)
}

func (r yjsRules) allowDelete(del yjs.Delete) error {
	return r.allow(del.Root, r.claims.ids[del.Client].who != r.Who)
}

func isCleanup(del yjs.Delete) bool { return del.Cleanup }

// excuse takes out of a report, and returns, the excused deletions that the author may not make.
func (r yjsRules) excuse(report *yjs.Report, excused func(yjs.Delete) bool) (out []yjs.Delete) {
	report.Deletes = slices.DeleteFunc(report.Deletes, func(del yjs.Delete) bool {
		leave := excused(del) && r.allowDelete(del) != nil
		if leave {
			out = append(out, del)
		}
		return leave
	})
	return out
}

// rootChange is what an update does in one root.
type rootChange struct {
	inserted, deleted uint64
	refusal           error
}

func (c rootChange) String() string {
	switch {
	case c.deleted == 0:
		return fmt.Sprintf("insert %d", c.inserted)
	case c.inserted == 0:
		return fmt.Sprintf("delete %d", c.deleted)
	}
	return fmt.Sprintf("insert %d, delete %d", c.inserted, c.deleted)
}

// judge gives a verdict for each root. If there is a refusal, or any root has one,
// all are dropped.
func (r yjsRules) judge(report *yjs.Report, refusal error) []Verdict {
	changes := map[string]rootChange{}
	for _, in := range report.Inserts {
		c := changes[in.Root]
		changes[in.Root] = rootChange{c.inserted + uint64(in.Len), c.deleted, cmp.Or(c.refusal, r.allowInsert(in))}
	}
	for _, del := range report.Deletes {
		c := changes[del.Root]
		changes[del.Root] = rootChange{c.inserted, c.deleted + uint64(del.Len), cmp.Or(c.refusal, r.allowDelete(del))}
	}
	roots := slices.Sorted(maps.Keys(changes))
	var spoilt error
	if i := slices.IndexFunc(roots, func(root string) bool { return changes[root].refusal != nil }); i >= 0 {
		spoilt = fmt.Errorf("it came in one update with a forbidden change to %s", YjsTarget(roots[i]))
	}
	verdicts := make([]Verdict, len(roots))
	for i, root := range roots {
		verdicts[i] = Verdict{Target: YjsTarget(root), Section: root, Change: changes[root].String()}
		if err := cmp.Or(refusal, changes[root].refusal, spoilt); err != nil {
			verdicts[i].Dropped = err.Error()
		}
	}
	if len(roots) > 0 {
		return verdicts
	}
	if len(report.Added) > 0 && r.Grant.Access.Comments().IsZero() {
		refusal = cmp.Or(refusal, fmt.Errorf("%s may not change this", r.title()))
	}
	if refusal != nil {
		return dropUpdate(refusal)
	}
	return []Verdict{{Target: "update", Change: "nothing visible"}}
}

func dropUpdate(err error) []Verdict { return []Verdict{{Target: "update", Dropped: err.Error()}} }

// YjsTarget names a root in a verdict. It quotes a name that could be misread.
func YjsTarget(root string) string {
	switch {
	case len(root) > maxTargetBytes:
		return strconv.Quote(strings.ToValidUTF8(root[:maxTargetBytes], "")) + "…"
	case root == "" || strings.ContainsFunc(root, func(r rune) bool { return r == '"' || r == ' ' || !strconv.IsPrint(r) }):
		return strconv.Quote(root)
	}
	return root
}

var errNotAsSent = errors.New("the update is not applied as it was sent")

func decodeYjs(by Author, update []byte) (*yjs.Update, error) {
	switch {
	case by.purse == nil:
		return yjs.Decode(update)
	case by.limited():
		return yjs.DecodeWithin(update, maxYjsRestrictedParts)
	}
	return yjs.DecodeWithin(update, maxYjsParts)
}

// yjsWeight is what a document counts for beside its checkpoint, which says little
// about the memory that these take.
func yjsWeight(size yjs.Size) int { return 8*size.Runs + 32*size.Lists + 64*size.Clients }

func (y *Yjs) weight() int { return len(y.checkpoint()) + yjsWeight(y.doc.Size()) }

// yjsGrowth is at least the weight that an update adds.
func yjsGrowth(report *yjs.Report) int {
	const runBytes, rangeBytes = 48, 24 // at their longest in a checkpoint
	added := report.Growth
	return yjsWeight(added) + added.Bytes + runBytes*added.Runs + rangeBytes*(len(report.Added)+len(report.Deletes))
}

// allowUnbudgeted is the bound in a log of plaintext version 1, which any client can go
// on writing until the first honest edit.
func (y *Yjs) allowUnbudgeted(by Author, growth yjs.Size) error {
	if by.purse != nil || y.confirmed != nil {
		return nil
	}
	size, writes, quarters := y.doc.Size(), by.Grant.Access.Writes(), 0
	if growth.Runs > 0 {
		quarters = size.Runs / (yjs.MaxItems / 4)
	}
	if growth.Bytes > 0 {
		quarters = max(quarters, size.Bytes/(yjs.MaxContentBytes/4))
	}
	if writes.IsZero() && quarters >= commentersQuarters || !writes.IsWhole() && quarters >= scopedWritersQuarters {
		return errors.New("the document is so large that the space left is kept for those with a wider grant")
	}
	return nil
}

func (y *Yjs) apply(by Author, body []byte) []Verdict {
	if len(body) > maxYjsCommentBytes && by.Grant.Access.Writes().IsZero() {
		return dropUpdate(fmt.Errorf("%s may send at most %d MiB at once", by.title(), maxYjsCommentBytes>>20))
	}
	u, err := decodeYjs(by, body)
	if err != nil {
		return dropUpdate(err)
	}
	rules, overlaps := y.rules(by), y.doc.Compare(u)
	if by.limited() && !by.purse.pay(y.claims.growth(by.Who, overlaps), true) {
		return dropUpdate(by.purse.refusal)
	}
	dispute := y.claims.check(by.Who, overlaps)
	if y.confirmed != nil {
		// The log may have given away an id that this view took for the user's.
		if dispute = cmp.Or(dispute, y.confirmed.claims.checkOwners(y.claims, overlaps)); dispute != nil {
			y.feed.disputes++
		}
	}
	var verdicts []Verdict
	var allowed *yjs.Report
	err = y.doc.ApplyIf(u, nil, func(report *yjs.Report) error {
		// Clean-up outside the grant is no violation, but it is not applied either:
		// a mark that is redundant now may be all that is left after a writer's edit.
		excused := rules.excuse(report, isCleanup)
		if verdicts = rules.judge(report, cmp.Or(dispute, y.allowUnbudgeted(by, report.Growth))); verdicts[0].Dropped != "" {
			return errNotAsSent
		}
		if by.limited() && !by.purse.pay(yjsGrowth(report), len(report.Added) == 0) {
			return by.purse.refusal
		}
		if allowed = report; len(excused) > 0 {
			return errNotAsSent
		}
		return nil
	})
	if allowed != nil && errors.Is(err, errNotAsSent) {
		err = y.doc.Apply(u.Trim(allowed), nil)
	}
	if err != nil && !errors.Is(err, errNotAsSent) {
		verdicts = dropUpdate(err)
	}
	// Only the log retires a client id: a view that refuses an update stays as it was.
	// So does a document, when it is the budget that refuses.
	if err == nil || y.confirmed == nil && !by.purse.short() {
		y.claims.take(by.Who, overlaps, err != nil)
	}
	return verdicts
}

// keepNothing is all that is left of an update with a dropped verdict.
func keepNothing([]byte, []Verdict) []byte { return nil }
