package index_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestAnEntryThatCannotFinishIsSetAsideAndTheOthersAreIndexed(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes seconds")
	}
	l := local(t, "")
	l.Accept("S/1 t A:1", "S/slow t A:2", "S/3 t A:3")
	l.Exec(`
		create function dawdle() returns trigger language plpgsql as $$ begin perform pg_sleep(600); return new; end $$;
		create trigger dawdle before insert on crosswalk.index_documents for each row when (new.message = 2) execute function dawdle()`)
	service := l.Indexer()
	service.BatchLimit, service.EntryLimit = 500*time.Millisecond, 3*time.Second
	for l.Count(`crosswalk.index_sync`) > 0 {
		_, err := service.Pass(t.Context())
		require.NoError(t, err)
	}
	require.Equal(t, "S/3 S/1", l.Search("type=t"))
	require.Equal(t, []string{"slow: it could not be indexed within 3s"},
		l.Texts(`select message_id || ': ' || index_fault from crosswalk.messages where index_fault is not null`))
}
