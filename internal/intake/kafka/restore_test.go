package kafka_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/crosswalk/crosswalk/internal/intake"
)

func TestARestoredDatabaseGetsWhatItLacksAndAnOperatorsOffsetStands(t *testing.T) {
	s := newSite(t, "mapping: m")
	s.produce(numbered(1, 2)...)
	stop := s.worker()
	s.counted(intake.Counts{Accepted: 2})
	stop()
	s.Exec(`create table backup as table crosswalk.readers`)
	s.produce(numbered(3, 4)...)
	stop = s.worker()
	s.counted(intake.Counts{Accepted: 4})
	stop()

	// The places go back, and the messages stay to show what is read again.
	s.Exec(`delete from crosswalk.readers; insert into crosswalk.readers table backup`)
	s.produce(numbered(5)...)
	stop = s.worker()
	s.counted(intake.Counts{Accepted: 5, Duplicates: 2})
	s.logged("as after a restore")
	stop()

	s.produce(numbered(6, 7)...)
	s.commit(6, nil)
	s.worker()
	s.counted(intake.Counts{Accepted: 6, Duplicates: 2})
	require.Equal(t, "1 2 3 4 5 7", s.stored())
}
