package yjsbridge_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/lanyard-sso/lanyard/crdt/yjs"
)

// BenchmarkBridge connects an empty editor, and takes a keystroke from one person's
// editor to another's, through real servers.
func BenchmarkBridge(b *testing.B) {
	for _, lines := range []int{2_000, 20_000} {
		b.Run(fmt.Sprint(lines, " lines"), func(b *testing.B) {
			o := startOffice(b)
			kim, lee := o.desk("kim"), o.desk("lee")
			writer, reader := o.editor(1), o.editor(2)
			for range lines { // Each is a run of its own.
				done(writer.doc.Text("body").Insert(0, strings.Repeat("tide ", 10)))
			}
			arrived := make(chan struct{}, 1)
			reader.doc.OnUpdate(func([]byte, any) { arrived <- struct{}{} })
			reader.connect(lee)
			writer.connect(kim)
			<-arrived
			b.Run("keystroke", func(b *testing.B) {
				for b.Loop() {
					writer.do(func() { done(writer.doc.Text("body").Insert(0, "x")) })
					<-arrived
				}
			})
			b.Run("open", func(b *testing.B) {
				for id := yjs.ClientID(3); b.Loop(); id++ {
					fresh, loaded := o.editor(id), make(chan struct{})
					fresh.doc.OnUpdate(func([]byte, any) { close(loaded) })
					link := fresh.dial(lee)
					<-loaded
					link.hangUp()
				}
			})
		})
	}
}
