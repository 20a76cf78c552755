package store

import (
	"iter"
	"slices"
)

// chunks splits ids, less their repeats, into lists that fit an IN.
func chunks(ids []string) iter.Seq[[]string] {
	return slices.Chunk(slices.Compact(slices.Sorted(slices.Values(ids))), MaxIn)
}

// Members is Member for many people, by ID. It passes over unknown IDs.
func (v View) Members(personIDs []string) (map[string]Member, error) {
	members := map[string]Member{}
	for ids := range chunks(personIDs) {
		rows, err := All[struct {
			Person
			Lists groupLists `gorm:"embedded"`
		}](v.DB.Table("people p").Select("p.*, "+groupsOfP).Where("id IN ?", ids))
		for _, row := range rows {
			members[row.ID] = row.Lists.of(row.Person)
		}
		if err != nil {
			return nil, err
		}
	}
	return members, nil
}

// GrantsOf returns the grants that nobody has ended, by room.
func (v View) GrantsOf(rooms []string) (map[string][]Grant, error) {
	byRoom := map[string][]Grant{}
	for names := range chunks(rooms) {
		grants, err := All[Grant](v.DB.Where("room IN ? AND ended = 0", names))
		if err != nil {
			return nil, err
		}
		for _, g := range grants {
			byRoom[g.Room] = append(byRoom[g.Room], g)
		}
	}
	return byRoom, nil
}
