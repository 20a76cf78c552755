package directory

import (
	"strings"

	"github.com/lanyard-sso/lanyard/gateway/store"
)

// groupPeople is People for a query by group alone, or by group and search. It is quick
// for a group that holds most of the organisation.
func groupPeople(v store.View, q PeopleQuery) ([]store.Person, int, error) {
	crowd, err := store.GroupCrowd(v, q.Provider, q.Group)
	if err != nil {
		return nil, 0, err
	}
	members := crowd.Narrow(store.Search(v.DB, q.Search, "name", "email"))
	if crowd.Size == 0 || strings.TrimSpace(q.Search) != "" {
		return store.Paged[store.Person](members, "name, id", q.Page)
	}
	people, err := store.All[store.Person](members.Order("name, id").Offset(q.Offset).Limit(min(q.Limit, store.MaxPage)))
	return people, crowd.Size, err
}
