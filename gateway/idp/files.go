package idp

import (
	"fmt"
	"path/filepath"

	"github.com/lanyard-sso/lanyard/internal/textfile"
)

// ReadFiles returns a copy in which each *_file setting is replaced by the
// file's text. Relative paths start at dir.
//
// Call it for the configuration file only. Validate refuses *_file settings
// that are left, so that the console cannot be used to read the server's files.
func (c Config) ReadFiles(dir string) (Config, error) {
	c = c.clone()
	for _, s := range c.fileSettings() {
		path := *s.file
		if path == "" {
			continue
		}
		if *s.value != "" {
			return Config{}, fmt.Errorf("provider %q: set %s or %[2]s_file, not both", c.Name, s.key)
		}
		if !filepath.IsAbs(path) {
			path = filepath.Join(dir, path)
		}
		text, err := textfile.Read(path)
		if err != nil {
			return Config{}, fmt.Errorf("provider %q: %s_file: %w", c.Name, s.key, err)
		}
		if *s.value, *s.file = text, ""; *s.value == "" {
			return Config{}, fmt.Errorf("provider %q: %s_file: %s is empty", c.Name, s.key, path)
		}
		if c.SAML != nil && s.value == &c.SAML.Metadata {
			c.SAML.metadataPath = path
		}
	}
	return c, nil
}
