package store

import (
	"context"
	"fmt"
	"runtime/debug"
	"slices"

	"github.com/lanyard-sso/lanyard/internal/sqldb"
)

// Tx is a write transaction.
type Tx struct {
	View
	// State is saved when the transaction commits.
	State State
	// Listed is what this write has put on the revocation list, or nil.
	Listed *[]Revocation

	counted []eventCount
	after   []func()
}

// AfterCommit runs do once the transaction is durable, before Write returns.
func (tx *Tx) AfterCommit(do func()) { tx.after = append(tx.after, do) }

// Write runs change once, durably, and any error undoes it. Inside it, use nothing
// but tx: every other write waits. Once it has begun, the end of ctx does not stop it.
func (s *Store) Write(ctx context.Context, change func(tx *Tx) error) error {
	return s.await(&write{change: func(tx *Tx) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		tx.State.Revision++
		return change(tx)
	}})
}

// Append is Write for frequent changes that alter nobody's access, and that only a
// fault can fail. Its error may fail other Appends too, but never a Write.
func (s *Store) Append(change func(tx *Tx) error) error {
	return s.await(&write{change: change, appends: true})
}

// write is a change that waits for a commit, and then its outcome.
type write struct {
	change  func(*Tx) error
	appends bool

	err   error
	after []func()
}

func (s *Store) await(w *write) error {
	if err := s.writes.Do(w); err != nil {
		return err
	}
	if w.err != nil {
		return w.err
	}
	for _, do := range w.after {
		do()
	}
	return nil
}

// commit runs the writes of a batch in one transaction, so that they share a sync to disk.
func (s *Store) commit(batch []*write) error {
	ctx, lockState := context.Background(), readState // SQLite has locked the file by then
	if s.db.Dialect == sqldb.Postgres {
		lockState += " FOR UPDATE"
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, writeTimeout)
		defer cancel()
	}
	raw, err := s.db.Write.BeginTx(ctx, nil)
	if err != nil {
		return fmt.Errorf("begin: %w", err)
	}
	defer raw.Rollback() //nolint:errcheck // it fails after a commit, and otherwise adds nothing to the first error

	tx := &Tx{DB: s.db.Gorm.WithContext(ctx), ctx: ctx, store: s}
	tx.DB.Statement.ConnPool, tx.DB.DisableNestedTransaction = raw, true
	if tx.State, err = tx.state(lockState); err != nil {
		return err
	}
	if steps := stepsOf(batch); len(steps) == 1 {
		err = tx.run(steps[0])
	} else {
		err = tx.runApart(steps)
	}
	if err == nil {
		err = tx.saveState()
	}
	if err != nil {
		return err
	}
	if err := raw.Commit(); err != nil {
		return fmt.Errorf("commit: %w", err)
	}
	return nil
}

// stepsOf divides a batch into the parts that stand or fall together.
func stepsOf(batch []*write) (steps [][]*write) {
	for i, w := range batch {
		if !w.appends {
			steps = append(steps, batch[i:i+1])
		}
	}
	if len(steps) < len(batch) {
		steps = slices.Insert(steps, 0, slices.DeleteFunc(slices.Clone(batch), func(w *write) bool { return !w.appends }))
	}
	return steps
}

// runApart undoes a step that fails, and goes on with the others.
func (tx *Tx) runApart(steps [][]*write) error {
	for _, step := range steps {
		if err := tx.exec("SAVEPOINT step"); err != nil {
			return err
		}
		before := *tx
		failure := tx.run(step)
		if failure == nil {
			// PostgreSQL refuses this if a statement failed and the step went on.
			if failure = tx.exec("RELEASE step"); failure == nil {
				continue
			}
		}
		// After some faults, such as a full disk, SQLite has ended the whole transaction.
		if err := tx.exec("ROLLBACK TO step"); err != nil {
			return fmt.Errorf("undo a write that failed with %q: %w", failure.Error(), err)
		}
		*tx = before
		for _, w := range step {
			w.err = failure
		}
		if err := tx.exec("RELEASE step"); err != nil {
			return err
		}
	}
	return nil
}

func (tx *Tx) run(step []*write) (err error) {
	// This is not the request's goroutine, whose panic the HTTP server would contain.
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("a write panicked: %v\n%s", cause, debug.Stack())
		}
	}()
	for _, w := range step {
		tx.Now, tx.Listed, tx.after = tx.store.Now(), nil, nil
		if err := w.change(tx); err != nil {
			return err
		}
		w.after = tx.after
	}
	return nil
}
