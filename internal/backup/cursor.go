package backup

import (
	"context"
	"database/sql"
	"fmt"
)

type querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

// cursor reads a whole table.
type cursor struct {
	*sql.Rows
	values, cells []any
}

func (t Table) open(ctx context.Context, from querier) (c cursor, err error) {
	c.values, c.cells = make([]any, len(t.Columns)), make([]any, len(t.Columns))
	for i, column := range t.Columns {
		switch column.Kind {
		case kindInteger:
			c.cells[i] = cell[int64]{&c.values[i]}
		case kindBoolean:
			c.cells[i] = cell[bool]{&c.values[i]}
		case kindText:
			c.cells[i] = cell[string]{&c.values[i]}
		case kindBytes:
			c.cells[i] = cell[[]byte]{&c.values[i]}
		}
	}
	c.Rows, err = from.QueryContext(ctx, "SELECT "+quoted(t.columnNames()...)+" FROM "+quoted(t.Name)) //nolint:rowserrcheck,sqlclosecheck // next and the caller do these
	return c, err
}

// next returns a row that holds until the next call, or nil after the last. Each value is nil,
// or else the int64, bool, string or []byte of its column's kind, whichever database it is from.
func (c cursor) next() ([]any, error) {
	if !c.Next() {
		return nil, c.Err()
	}
	return c.values, c.Scan(c.cells...)
}

type cell[T any] struct{ into *any }

func (c cell[T]) Scan(source any) error {
	if data, ok := source.([]byte); ok && len(data) > maxValueBytes {
		return fmt.Errorf("a value is larger than %d MiB", maxValueBytes>>20)
	} else if ok && data == nil {
		source = []byte{} // Drivers store a nil slice as NULL.
	}
	if _, right := source.(T); right || source == nil {
		*c.into = source
		return nil
	}
	var value sql.Null[T]
	err := value.Scan(source)
	*c.into = value.V
	return err
}
