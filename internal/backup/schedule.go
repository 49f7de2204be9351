package backup

import (
	"errors"
	"fmt"
	"strings"
	"time"
	_ "time/tzdata" // The operator's image has no time zone database.

	"github.com/robfig/cron/v3"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
)

// Schedule says when backups are due.
type Schedule struct {
	times cron.Schedule
	zone  *time.Location
}

// ScheduleOf returns the schedule of the settings, or nil if they have none. settings may be nil.
func ScheduleOf(settings *v1alpha1.EtcdBackup) (*Schedule, error) {
	if settings == nil || settings.Schedule == "" {
		return nil, nil
	}
	zone, err := time.LoadLocation(settings.TimeZone)
	if err != nil {
		return nil, fmt.Errorf("spec.etcd.backup.timeZone is not valid: %w", err)
	}
	times, err := cron.ParseStandard(strings.TrimSpace(settings.Schedule))
	if err == nil && times.Next(time.Date(2024, 1, 1, 0, 0, 0, 0, zone)).IsZero() {
		err = errors.New("no date matches it")
	}
	if every, regular := times.(cron.ConstantDelaySchedule); regular && every.Delay < time.Minute {
		err = errors.New("backups must be at least a minute apart")
	}
	if err != nil {
		return nil, fmt.Errorf("spec.etcd.backup.schedule %q is not valid: %w", settings.Schedule, err)
	}
	return &Schedule{times, zone}, nil
}

// After returns the first scheduled time after a moment.
func (s *Schedule) After(moment time.Time) time.Time { return s.times.Next(moment.In(s.zone)).UTC() }

// CheckSettings says why spec.etcd.backup cannot be used. If it can, CheckSettings returns its schedule, or nil if it has none.
func CheckSettings(settings *v1alpha1.EtcdBackup) (*Schedule, error) {
	if settings.S3 != nil || len(settings.Recipients) > 0 {
		if _, err := ParseRecipients(settings.Recipients); err != nil {
			return nil, fmt.Errorf("spec.etcd.backup.recipients is not valid: %w", err)
		}
	}
	return ScheduleOf(settings)
}
