package main

import (
	"context"
	"slices"

	"github.com/lanyard-sso/lanyard/client"
	"github.com/lanyard-sso/lanyard/client/device"
	"github.com/lanyard-sso/lanyard/internal/term"
)

type peopleCmd struct {
	fileArg
	jsonFlag
}

func (c peopleCmd) Run(ctx context.Context, con console) error {
	dev, err := c.device()
	if err != nil {
		return err
	}
	people, err := dev.People(ctx, c.File)
	if err != nil {
		return err
	}
	if c.JSON {
		return term.JSON(con.out, orEmpty(people))
	}
	// What Lanyard vouches for comes first, where no name can imitate it.
	rows := [][]string{{"IDENTITY", "STATUS", "ROLE", "LAST EDIT", "NAME", "EMAIL"}}
	guests := slices.ContainsFunc(people, func(person client.Person) bool { return person.InvitedBy != nil })
	if guests {
		rows[0] = slices.Insert(rows[0], 4, "DEVICE", "INVITED BY")
	}
	for _, person := range people {
		identity, status, role := "claimed", "away", person.Role.String()
		if person.Verified {
			identity = "verified"
		}
		if person.You {
			status = "you"
		} else if person.Online {
			status = "online"
		}
		if person.Scoped {
			role = "scoped " + role
		}
		row := []string{identity, status, role, localTime(person.LastEdit)}
		if guests {
			row = append(row, device.DeviceID(person), inviterText(person.InvitedBy))
		}
		rows = append(rows, append(row, person.Name, person.Email))
	}
	con.out.Table(rows)
	return nil
}
