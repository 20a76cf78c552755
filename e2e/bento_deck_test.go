package e2e

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"image"
	"image/png"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/client/docfile"
	"github.com/lanyard-sso/lanyard/internal/b64"
	"github.com/lanyard-sso/lanyard/internal/jsonv"
	"github.com/lanyard-sso/lanyard/wire"
)

// bentoDeck has every property that the real app needs to draw it.
const bentoDeck = `{"$schema":"https://bento.page/schema/slides.json","format":"bento/slides","version":1,"docId":"harbour-plan","title":"Harbour plan",
"size":{"width":1280,"height":720},"theme":{"background":"#FFFFFF","color":"#1E2A3A","accent":"#F7A600","fontFamily":"sans-serif"},
"slides":[{"id":"s1","background":"#FFFFFF","transition":"fade","notes":"","elements":[
{"id":"title","type":"text","x":80,"y":40,"w":1100,"h":100,"rotation":0,"opacity":1,"html":"Harbour plan","fontSize":56,
 "fontFamily":"sans-serif","fontWeight":700,"color":"#1E2A3A","align":"left","valign":"middle","lineHeight":1.2},
{"id":"box","type":"shape","shape":"rect","x":80,"y":480,"w":240,"h":160,"rotation":0,"opacity":1,"fill":"#F7A600","stroke":"transparent","strokeWidth":0,"radius":12},
{"id":"costs","type":"table","x":80,"y":180,"w":380,"h":200,"rotation":0,"opacity":1,"header":false,"columns":[{"w":1},{"w":1}],
 "rows":[{"cells":[{"html":"Cranes"},{"html":"open"}]},{"cells":[{"html":"Dredging"},{"html":"open"}]}],
 "style":{"headerBg":"#1E2A3A","headerColor":"#FFFFFF","borderColor":"#999999","borderWidth":1,"cellPadX":16,"cellPadY":10,"fontSize":28,"color":"#1E2A3A","radius":0}}]}]}`

// bentoApp is Bento, or a stand-in that speaks its protocol.
type bentoApp interface {
	// shell returns a page of the app with some document in it.
	shell() string
	// open loads an http:// or file:// page in a browser of its own, and returns its tab.
	open(t *testing.T, url string) bentoTab
}

type bentoTab interface {
	// sibling opens a page in another tab of the same browser.
	sibling(url string) bentoTab
	reload()
	connected() bool
	document() harbour
	peers() []string
	notice() string
	// save returns the file that saving a copy writes.
	save() string
	// hold keeps what arrives from the editor until release is called.
	hold() (release func())
	picture(name string)

	comment(text string)
	setCell(row, column int, text string)
	setTitle(text string)
	moveBox()
	addImage(uri string)
	undo()
}

// harbour is the parts of bentoDeck that the stories change.
type harbour struct {
	Assets map[string]string
	Slides []struct {
		Comments []struct{ Author, Text string }
		Elements []struct {
			ID, HTML, Src string
			X             float64
			Rows          []struct{ Cells []struct{ HTML string } }
		}
	}
}

func parseHarbour(document []byte) (h harbour) {
	if err := json.Unmarshal(document, &h); err != nil {
		panic(err)
	}
	return h
}

func (h harbour) title() string { return h.Slides[0].Elements[0].HTML }
func (h harbour) boxX() float64 { return h.Slides[0].Elements[1].X }

func (h harbour) costs() string {
	rows := h.Slides[0].Elements[2].Rows
	return rows[0].Cells[1].HTML + " " + rows[1].Cells[1].HTML
}

func (h harbour) comments() string {
	var lines []string
	for _, comment := range h.Slides[0].Comments {
		lines = append(lines, comment.Author+": "+comment.Text)
	}
	slices.Sort(lines)
	return strings.Join(lines, "; ")
}

func (h harbour) shows(uri string) bool {
	for _, element := range h.Slides[0].Elements {
		if key, ok := strings.CutPrefix(element.Src, "asset:"); ok && h.Assets[key] == uri {
			return true
		}
	}
	return false
}

// noise returns a picture that is too large to travel in an op.
func noise(seed byte) string {
	picture := image.NewGray(image.Rect(0, 0, 320, 240))
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(picture.Pix)
	var data bytes.Buffer
	if err := png.Encode(&data, picture); err != nil {
		panic(err)
	}
	return "data:image/png;base64," + base64.StdEncoding.EncodeToString(data.Bytes())
}

var documentBlock = regexp.MustCompile(`(?s)(<script type="application/bento\+json" id="bento-doc">).*?(</script>)`)

// inShell returns the app's page with a document.
func inShell(app bentoApp, document jsonv.Value) string {
	page := app.shell()
	at := documentBlock.FindStringSubmatchIndex(page)
	return page[:at[3]] + strings.ReplaceAll(string(document), "<", `\u003c`) + page[at[4]:]
}

func outsideBlock(page string) string { return documentBlock.ReplaceAllString(page, "$1$2") }

func (f file) harbour() harbour { return parseHarbour(must(docfile.Read(f.path(f.name))).Document()) }

// rewrite edits the file's document as a text editor would.
func (f file) rewrite(change func(document string) string) {
	page := must(docfile.Read(f.path(f.name)))
	writeFile(f.t, f.path(f.name), string(must(page.Render([]byte(change(string(page.Document()))), page.Collab()))))
}

// bentoRoom is a `w` room, with the `collab` blocks of the copies that Bento makes.
type bentoRoom struct{ owner, invited, reader jsonv.Value }

func newBentoRoom(o *org) bentoRoom {
	owner, invite := must(certs.GenerateKey()), must(certs.GenerateKey())
	private := func(key *certs.PrivateKey) string { return b64.Encode(must(key.PKCS8())) }
	toJSON := func(value object) jsonv.Value { return jsonv.Value(must(json.Marshal(value))) }
	block := toJSON(object{
		"room": "ws" + strings.TrimPrefix(o.url, "http") + "/d/" + wire.BentoRoomName(owner.Key),
		"key":  wire.BentoKey(wire.NewSecret()), "on": true, "v": 2, "owner": owner.Key, "role": "writer",
	})
	return bentoRoom{
		owner:  block.With("ownerPriv", jsonv.Quote(private(owner))),
		reader: block.With("role", `"reader"`),
		invited: block.With("invite", toJSON(object{
			"pub": invite.Key, "priv": private(invite), "role": "writer",
			"sig": must(certs.SignBento(owner, certs.TypeBentoInvite, invite.Key.String(), "writer", "0")),
		})),
	}
}

func (u *user) bentoFile(app bentoApp, collab jsonv.Value) file {
	f := file{u, "harbour.bento.html"}
	writeFile(u.t, f.path(f.name), inShell(app, must(jsonv.Parse(bentoDeck)).With("collab", collab)))
	return f
}

var editAt = regexp.MustCompile(`Edit at (\S+)`)

// open runs the bridge, and returns its address.
func (f file) open(flags ...string) (*process, string) {
	f.t.Helper()
	p := f.run(append([]string{"open", f.name, "--no-browser"}, flags...)...)
	p.prints("Watching")
	return p, editAt.FindStringSubmatch(p.printed())[1]
}

func openTab(t *testing.T, app bentoApp, url string) bentoTab {
	t.Helper()
	tab := app.open(t, url)
	eventually(t, "the tab is connected", tab.connected)
	return tab
}

type showing interface{ document() harbour }

// onDisk shows a file's document.
type onDisk struct{ file file }

func (d onDisk) document() harbour { return d.file.harbour() }

// converge waits until a part of the document is as wanted everywhere.
func converge[T comparable](t *testing.T, part func(harbour) T, want T, places ...showing) {
	t.Helper()
	for i, place := range places {
		var got T
		func() {
			defer func() {
				if got != want {
					t.Logf("place %d has %v, want %v", i, got, want)
				}
			}()
			eventually(t, "all agree", func() bool { got = part(place.document()); return got == want })
		}()
	}
}

func showsImage(uri string) func(harbour) bool { return func(h harbour) bool { return h.shows(uri) } }
