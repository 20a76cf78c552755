package replica_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/internal/testorg"
	"github.com/lanyard-sso/lanyard/replica"
	"github.com/lanyard-sso/lanyard/wire"
)

func TestEpochsAndAsksPastTheirLimits(t *testing.T) {
	v, olga := newVault(t)
	var asks []string
	for i := range 5000 {
		asks = append(asks, fmt.Sprintf(`"%s":{}`, certs.Chain(fmt.Sprint(i)).ID()))
	}
	full := `"asks":{` + strings.Join(asks, ",") + `},"epochs":[` + strings.Repeat("{},", 19_999)
	state, writer := bytes.Replace(olga.Save(), []byte(`"epochs":[`), []byte(full), 1), v.Member("Wim", testorg.Access(certs.Writer), start, time.Hour)
	for cause, frame := range map[string]wire.Frame{
		"epoch 20001 cannot":   writer.Frame(wire.KindEpoch, replica.Payload{Body: []byte(`{"handover":{"epoch":20001}}`)}.Encode()),
		"at most 5000 devices": writer.Frame(wire.KindKeys, replica.Payload{Body: []byte(`{"ask":{}}`)}.Encode()),
	} {
		r := testorg.Must(replica.New(v.Spec, v.Secret))
		testorg.Must(0, r.Load(state))
		r.AddChain(writer.Chain)
		outcome := testorg.Must(r.Apply(&wire.Entry{Q: 2, T: start.UnixMilli(), Frame: frame}))
		if dropped := replica.Dropped(outcome.Verdicts); len(dropped) != 1 || !strings.Contains(dropped[0].Dropped, cause) {
			t.Errorf("got %+v, want %q", outcome.Verdicts, cause)
		}
	}
}

func TestYjsClientIDsPastTheirLimit(t *testing.T) {
	const clients = 100_001
	update := binary.AppendUvarint(nil, clients)
	for id := uint64(clients); id > 0; id-- {
		update = append(binary.AppendUvarint(append(update, 1), 1000+id), 0, 0, 1) // one collected element
	}
	r := newYjsRoom(t)
	r.drops("at most 100000 Yjs client ids", r.owner, append(update, 0))
}

func TestAContributorPastTheLimitStillEdits(t *testing.T) {
	r, others := newRoom(t), `"contributors":{`
	for i := range 999 {
		others += fmt.Sprintf(`"%d":{},`, i)
	}
	testorg.Must(0, r.live.Load(bytes.Replace(r.live.Save(), []byte(`"contributors":{`), []byte(others), 1)))
	late := r.actor("Late", testorg.Access(certs.Writer))
	r.chains[late.Chain.ID()] = late.Chain
	r.apply(r.live, &wire.Entry{Q: 2, T: start.UnixMilli(), Frame: late.frame(wire.KindOps, late.ops(`"op":"set","k":"title","v":"Late"`))})
	if listed := r.live.Contributors(); len(listed) != 1 || !strings.Contains(r.content(), "Late") {
		t.Errorf("%d are listed beside %s", len(listed), r.content())
	}
}
