package scim

import (
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"gorm.io/gorm"

	"github.com/lanyard-sso/lanyard/gateway/directory"
	"github.com/lanyard-sso/lanyard/gateway/store"
)

// table says where the attributes that a filter may name are stored.
type table struct {
	name string
	// all selects a provider's rows. So does filtered, but it may hide the provider from the
	// planner, which would otherwise walk those rows rather than use a filter's index.
	all, filtered string

	columns map[string]column
	// lists are the list attributes, each in a table of its own.
	lists map[string]table
	// In a list's table, owner is the column with a resource's ID, and all selects the entries.
	owner string
	// json is set if the other single attributes are in the column `attributes`.
	json bool
}

type column struct {
	sql string
	// fold gives a value the form that the column holds. It may be nil.
	fold func(string) string
	time bool
}

var (
	userTable = table{
		name: "accounts", all: "provider = ? AND deleted = FALSE", filtered: "provider || '' = ? AND NOT deleted", json: true,
		columns: withCommon(map[string]column{
			"userName": {sql: "user_name_key", fold: directory.NameKey},
			"active":   {sql: "active"},
		}),
		lists: map[string]table{
			"emails": {name: "account_emails", owner: "account_id", all: "TRUE", columns: map[string]column{
				"value": {sql: "address", fold: store.Fold}, "type": {sql: "kind", fold: store.Fold}, "primary": {sql: "is_primary"},
			}},
			"groups": {name: "scim_members", owner: "account_id", all: "NOT removed", columns: map[string]column{"value": {sql: "group_id"}}},
		},
	}
	groupTable = table{
		name: "scim_groups", all: "provider = ?", filtered: "provider = ?",
		columns: withCommon(map[string]column{"displayName": {sql: "name_key", fold: directory.NameKey}}),
		lists: map[string]table{
			"members": {name: "scim_members", owner: "group_id", all: "NOT removed", columns: map[string]column{"value": {sql: "account_id"}}},
		},
	}
)

func withCommon(columns map[string]column) map[string]column {
	columns["id"], columns["externalId"] = column{sql: "id"}, column{sql: "external_id"}
	columns["meta.created"], columns["meta.lastModified"] = column{sql: "created", time: true}, column{sql: "updated", time: true}
	return columns
}

// selection returns the provider's rows that meet a condition, which may be nil. With
// inOrder, the database is to walk the list and test each row. Otherwise it is to start
// from the condition's index.
func (t table) selection(v store.View, provider string, where *condition, inOrder bool) (*gorm.DB, error) {
	rows := v.DB.Table(t.name)
	if where == nil {
		return rows.Where(t.all, provider), nil
	}
	w := sqlWriter{postgres: rows.Name() == "postgres", inOrder: inOrder}
	if err := w.condition(t, *where); err != nil {
		return nil, err
	}
	if inOrder {
		return rows.Where(t.all, provider).Where(w.sql.String(), w.args...), nil
	}
	return rows.Where(t.filtered, provider).Where(w.sql.String(), w.args...), nil
}

// sqlWriter turns a filter into SQL. The text comes from this file and the schema;
// whatever a request supplies goes into args. No term is ever NULL, so NOT is exact.
type sqlWriter struct {
	postgres, inOrder bool
	sql               strings.Builder
	args              []any
}

func (w *sqlWriter) write(sql string, args ...any) {
	w.sql.WriteString(sql)
	w.args = append(w.args, args...)
}

func (w *sqlWriter) condition(t table, c condition) error {
	switch c.op {
	case opAnd, opOr:
		w.write("(")
	case opNot:
		w.write("NOT (")
	case opAny:
		list, found := t.lists[c.chain[0].name]
		if !found {
			return unsearchable(c)
		}
		if w.inOrder {
			w.write(fmt.Sprintf("EXISTS (SELECT 1 FROM %s WHERE %s = %s.id AND %s AND ", list.name, list.owner, t.name, list.all))
		} else {
			w.write(fmt.Sprintf("id IN (SELECT %s FROM %s WHERE %s AND ", list.owner, list.name, list.all))
		}
		t = list
	default:
		return w.comparison(t, c)
	}
	for i, term := range c.terms {
		if i > 0 {
			w.write(" " + strings.ToUpper(c.op) + " ")
		}
		if err := w.condition(t, term); err != nil {
			return err
		}
	}
	w.write(")")
	return nil
}

func unsearchable(c condition) error {
	return badRequest(invalidFilter, "this server cannot filter by %s here", nameOf(c.chain))
}

var sqlOperators = map[string]string{"eq": "=", "ne": "<>", "gt": ">", "ge": ">=", "lt": "<", "le": "<="}

func (w *sqlWriter) comparison(t table, c condition) error {
	col, found := t.columns[nameOf(c.chain)]
	if !found {
		if !t.json || c.chain[0].readOnly {
			return unsearchable(c)
		}
		col = w.jsonColumn(c.chain)
	}
	operator := sqlOperators[c.op]
	value, _ := c.value.(string)
	switch boolean := c.chain[len(c.chain)-1].boolean; {
	case c.op == "pr" && (boolean || col.time):
		w.write("TRUE")
	case boolean:
		w.write(col.sql+" "+operator+" ?", c.value)
	case col.time:
		at, err := time.Parse(time.RFC3339, value)
		if err != nil || operator == "" {
			return badRequest(invalidFilter, `compare %s by eq, ne, gt, ge, lt or le with a time such as "2027-01-31T09:00:00Z"`, nameOf(c.chain))
		}
		w.write(col.sql+" "+operator+" ?", at.UnixMilli())
	case w.postgres && !found && c.op == "eq" && value != "":
		// PostgreSQL cannot index a long value, so it has the start of each.
		w.write(fmt.Sprintf("(left(%s, 200) = left(?, 200) AND %[1]s = ?)", col.sql), col.fold(value), col.fold(value))
	case col.fold != nil:
		w.compareText(col.sql, c.op, col.fold(value))
	default:
		w.compareText(col.sql, c.op, value)
	}
	return nil
}

// compareText avoids LIKE, whose regard for case differs between the databases. An
// empty column is an absent attribute, which meets nothing but "ne".
func (w *sqlWriter) compareText(col, op, value string) {
	length := utf8.RuneCountInString(value)
	switch {
	case op == "eq" && value == "":
		w.write("FALSE")
	case op == "eq" || op == "ne":
		w.write(col+" "+sqlOperators[op]+" ?", value)
	case sqlOperators[op] != "":
		w.write(fmt.Sprintf("(%s <> '' AND %s %s ?)", col, w.bytewise(col), sqlOperators[op]), value)
	case value == "":
		w.write(col + " <> ''")
	case op == "sw":
		w.write(fmt.Sprintf("substr(%s, 1, %d) = ?", col, length), value)
	case op == "ew":
		w.write(fmt.Sprintf("substr(%s, length(%[1]s) + 1 - %d) = ?", col, length), value)
	default:
		w.write(fmt.Sprintf("replace(%s, ?, '') <> %[1]s", col), value)
	}
}

func (w *sqlWriter) bytewise(col string) string {
	if w.postgres {
		return col + ` COLLATE "C"`
	}
	return col
}

// jsonColumn reads an attribute that has no column. It ignores the case of ASCII letters.
// A migration repeats these expressions, to index displayName and employeeNumber.
func (w *sqlWriter) jsonColumn(chain []*attribute) column {
	var names []string
	for _, a := range chain {
		names = append(names, a.name)
	}
	sql := `json_extract(nullif(attributes, ''), '$."` + strings.Join(names, `"."`) + `"')`
	if w.postgres {
		sql = `json_extract_path_text(nullif(attributes, '')::json, '` + strings.Join(names, `', '`) + `')`
	}
	return column{sql: "lower(trim(" + w.bytewise("coalesce("+sql+", '')") + "))", fold: store.Fold}
}
