package main

import (
	"fmt"
	"time"
)

// orEmpty makes a list print as [] in JSON, never as null.
func orEmpty[T any](list []T) []T { return append([]T{}, list...) }

func yesNo(yes bool) string {
	if yes {
		return "yes"
	}
	return "no"
}

func localTime(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.Local().Format("2006-01-02 15:04 MST")
}

func clock() string { return time.Now().Format(time.TimeOnly) }

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

func nameAndEmail(name, email string) string {
	if email == "" || email == name {
		return name
	}
	return name + " <" + email + ">"
}
