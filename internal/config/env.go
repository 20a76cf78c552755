package config

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/lanyard-sso/lanyard/gateway/idp"
	"github.com/lanyard-sso/lanyard/internal/spelling"
)

const (
	envPrefix         = "LANYARD_"
	providerEnvPrefix = envPrefix + "PROVIDERS_"
	fileSuffix        = "_file"
)

var envSpelling = strings.NewReplacer(".", "_", "-", "_")

func envName(path string) string { return strings.ToUpper(envSpelling.Replace(path)) }

// applyEnv lays variables of the form NAME=value over the file's settings. An
// empty one counts as not set.
func (c *Config) applyEnv(environ []string) error {
	set := map[string]string{}
	var names []string
	for _, pair := range environ {
		if name, value, _ := strings.Cut(pair, "="); strings.HasPrefix(name, envPrefix) && strings.TrimSpace(value) != "" && !serviceLink.MatchString(pair) {
			set[name], names = value, append(names, name)
		}
	}
	slices.Sort(names) // LANYARD_PROVIDERS comes before the variables of one provider.
	var problems []error
	for _, name := range names {
		target, path, err := c.locate(name)
		if err == nil && path != "" {
			err = setFromEnv(target, path, set[name])
		}
		if _, both := set[name+envName(fileSuffix)]; both && path != "" {
			err = fmt.Errorf("set it or %s, not both", name+envName(fileSuffix))
		}
		if err != nil {
			problems = append(problems, fmt.Errorf("%s: %w", name, err))
		}
	}
	return errors.Join(problems...)
}

// serviceLink matches what Kubernetes sets for a service such as lanyard-relay.
var serviceLink = regexp.MustCompile(`^\w*_(SERVICE_HOST=|SERVICE_PORT|PORT=\w+://|PORT_\d+_)`)

// commandVariables are read by commands, and are not settings.
var commandVariables = []string{"CONFIG", "GATEWAY", "HOME", "NAME", "PASSWORD_FILE"}

// CheckVariables refuses a misspelling of a variable that commands read. Unlike Load, it
// lets a user's scripts keep other names that start with LANYARD_.
func CheckVariables(environ []string) error {
	for _, pair := range environ {
		name, value, _ := strings.Cut(pair, "=")
		if rest, ours := strings.CutPrefix(name, envPrefix); ours && value != "" {
			if meant := spelling.Nearest(rest, commandVariables); meant != "" && meant != rest {
				return fmt.Errorf("%s: %w", name, unknownVariable(meant))
			}
		}
	}
	return nil
}

// locate finds the struct and the key that a variable sets. The key is empty for
// a variable that is no setting.
func (c *Config) locate(name string) (reflect.Value, string, error) {
	if rest, ok := strings.CutPrefix(name, providerEnvPrefix); ok {
		return c.locateInProvider(rest)
	}
	known := slices.Clone(commandVariables)
	for _, path := range paths(reflect.TypeFor[Config]()) {
		if envPrefix+envName(path) == name {
			return reflect.ValueOf(c), path, nil
		}
		known = append(known, envName(path))
	}
	rest := strings.TrimPrefix(name, envPrefix)
	if slices.Contains(commandVariables, rest) {
		return reflect.Value{}, "", nil
	}
	if meant := cmp.Or(spelling.Nearest(rest, known), sharingMostWords(rest, known)); meant != "" {
		return reflect.Value{}, "", unknownVariable(meant)
	}
	return reflect.Value{}, "", errors.New("unknown variable: docs/configuration.md lists the settings, and no other name may start with " + envPrefix)
}

func unknownVariable(meant string) error {
	return fmt.Errorf("unknown variable: did you mean %s%s?", envPrefix, meant)
}

// sharingMostWords finds DATABASE for DATABASE_URL, and RELAY_MAX_SOCKETS for MAX_SOCKETS.
func sharingMostWords(name string, known []string) (best string) {
	gap := func(other string) int { return max(len(other)-len(name), len(name)-len(other)) }
	for _, candidate := range known {
		shared := strings.HasPrefix(name, candidate+"_") || strings.HasSuffix(candidate, "_"+name) || strings.HasPrefix(candidate, name+"_")
		if shared && (best == "" || gap(candidate) < gap(best)) {
			best = candidate
		}
	}
	return best
}

// locateInProvider reads NAME_KEY, and adds the provider NAME if there is none.
func (c *Config) locateInProvider(rest string) (reflect.Value, string, error) {
	keys := paths(reflect.TypeFor[idp.Config]())
	keys = slices.DeleteFunc(keys, func(key string) bool { return key == "name" })
	slices.SortStableFunc(keys, func(a, b string) int { return len(b) - len(a) })
	for _, key := range keys {
		name, ok := strings.CutSuffix(rest, "_"+envName(key))
		if !ok {
			continue
		}
		i := slices.IndexFunc(c.Providers, func(p idp.Config) bool { return envName(p.Name) == name })
		if i < 0 {
			i, c.Providers = len(c.Providers), append(c.Providers, idp.Config{Name: strings.ToLower(name)})
		}
		return reflect.ValueOf(&c.Providers[i]), key, nil
	}
	name, key, _ := strings.Cut(rest, "_")
	if meant := spelling.Nearest(key, keys); meant != "" {
		return reflect.Value{}, "", fmt.Errorf("unknown variable: did you mean %s%s_%s?", providerEnvPrefix, name, envName(meant))
	}
	return reflect.Value{}, "", fmt.Errorf("unknown variable: a provider's are named like %sCORP_OIDC_CLIENT_ID", providerEnvPrefix)
}

func setFromEnv(target reflect.Value, path, value string) (err error) {
	// A secret replaces the file's setting in either of its forms.
	other, isFile := strings.CutSuffix(path, fileSuffix)
	if !isFile {
		other = path + fileSuffix
	}
	if field, ok := lookup(target, other); ok {
		field.SetZero()
	}
	if isFile || path == "data" {
		if value, err = filepath.Abs(strings.TrimSpace(value)); err != nil {
			return err
		}
	}

	field, _ := lookup(target, path)
	if field.Kind() != reflect.Slice {
		return setValue(field, value)
	}
	if _, nested := section(field.Type().Elem()); nested || strings.HasPrefix(strings.TrimSpace(value), "[") {
		return decodeText(value, field, path)
	}
	field.SetZero()
	for item := range strings.SplitSeq(value, ",") {
		if strings.TrimSpace(item) == "" {
			continue
		}
		field.Set(reflect.Append(field, reflect.Zero(field.Type().Elem())))
		if err := setValue(field.Index(field.Len()-1), item); err != nil {
			return err
		}
	}
	return nil
}
