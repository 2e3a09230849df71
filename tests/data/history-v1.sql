-- A history file of schema version 1, with invented data. Every later release must read it, so never change it.
PRAGMA page_size = 1024;
PRAGMA application_id = 1196447053;
PRAGMA user_version = 1;
CREATE TABLE facts (name TEXT PRIMARY KEY, value) WITHOUT ROWID;
CREATE TABLE devices (id INTEGER PRIMARY KEY, uuid TEXT, instance INTEGER, profile TEXT, gpu INTEGER, model TEXT,
memory_total_bytes INTEGER, first_hour INTEGER, last_hour INTEGER, UNIQUE (uuid, instance, profile));
CREATE TABLE runs (id INTEGER PRIMARY KEY, run INTEGER, kind TEXT, owner TEXT, workload TEXT, group_name TEXT, labels
TEXT, details TEXT, last_hour INTEGER, UNIQUE (run, kind, owner, workload));
CREATE TABLE ledger (hour INTEGER, run_id INTEGER, device_id INTEGER, free REAL, idle REAL, underused REAL, busy
REAL, unknown REAL, active_seconds REAL, sm_seconds REAL, energy_joules REAL, cpu_seconds REAL, memory_peak_bytes
INTEGER, cpu_limit_cores REAL, host_memory_peak_bytes INTEGER, sm_measured INTEGER, last_seen INTEGER, first_seen
INTEGER, instances INTEGER, PRIMARY KEY (hour, run_id, device_id)) WITHOUT ROWID;
CREATE TABLE watched (hour INTEGER PRIMARY KEY, first_seen INTEGER, last_seen INTEGER, seconds REAL);
CREATE TABLE events (milliseconds INTEGER, type TEXT, gpu INTEGER, uuid TEXT, name TEXT, severity TEXT, detail TEXT,
action TEXT, advice TEXT, count INTEGER, UNIQUE (milliseconds, type, gpu, name));
CREATE TABLE history (step INTEGER, time INTEGER, device_id INTEGER, utilization_ratio_min, utilization_ratio_max,
utilization_ratio_sum, utilization_ratio_count, engine_active_ratio_min, engine_active_ratio_max,
engine_active_ratio_sum, engine_active_ratio_count, sm_active_ratio_min, sm_active_ratio_max, sm_active_ratio_sum,
sm_active_ratio_count, tensor_active_ratio_min, tensor_active_ratio_max, tensor_active_ratio_sum,
tensor_active_ratio_count, memory_used_bytes_min, memory_used_bytes_max, memory_used_bytes_sum,
memory_used_bytes_count, memory_busy_ratio_min, memory_busy_ratio_max, memory_busy_ratio_sum,
memory_busy_ratio_count, encoder_utilization_ratio_min, encoder_utilization_ratio_max, encoder_utilization_ratio_sum,
encoder_utilization_ratio_count, decoder_utilization_ratio_min, decoder_utilization_ratio_max,
decoder_utilization_ratio_sum, decoder_utilization_ratio_count, power_watts_min, power_watts_max, power_watts_sum,
power_watts_count, temperature_celsius_min, temperature_celsius_max, temperature_celsius_sum,
temperature_celsius_count, sm_clock_hertz_min, sm_clock_hertz_max, sm_clock_hertz_sum, sm_clock_hertz_count,
fan_speed_ratio_min, fan_speed_ratio_max, fan_speed_ratio_sum, fan_speed_ratio_count, PRIMARY KEY (step, time,
device_id)) WITHOUT ROWID;

INSERT INTO facts VALUES ('hostname', 'node7');
INSERT INTO devices VALUES (1, 'GPU-00000000-0000-4000-8000-000000000001', -1, '', 0, 'NVIDIA H100 80GB HBM3',
85520809984, 1767225600, 1767229200);
INSERT INTO runs VALUES (1, 1767225600, 'slurm', 'alice', '4711', 'physics', '{}', '{"partition":"gpu"}', 1767229200),
(2, 0, 'none', '', '', '', '{}', '{}', 1767229200);
INSERT INTO ledger VALUES
(1767225600, 1, 1, 0, 600, 300, 2600, 100, 2400, 1800, 1500000, 6000, 68719476736, 8, 10737418240, 1, 1767229200,
1767225600, 0),
(1767229200, 1, 1, 0, 0, 0, 1800, 0, 1600, 1200, 1000000, 3000, 34359738368, 8, 21474836480, 1, 1767231000,
1767229200, 0),
(1767229200, 2, 1, 1800, 0, 0, 0, 0, NULL, NULL, 126000, NULL, NULL, NULL, NULL, 1, 1767232800, 1767231000, 0);
INSERT INTO watched VALUES (1767225600, 1767225600, 1767229200, 3600), (1767229200, 1767229200, 1767232800, 3600);
INSERT INTO events VALUES (1767226000123, 'xid', 0, 'GPU-00000000-0000-4000-8000-000000000001', '31', 'ok',
'A program used a bad address', 'check_application', 'Check the program.', 2);
INSERT INTO history VALUES (900, 1767225600, 1,
1000, 10000, 4500000, 900, 1100, 9900, 4590000, 900, 500, 8000, 3600000, 900, 0, 6000, 1800000, 900,
16384, 1048576, 471859200, 900, 100, 7000, 2700000, 900, 0, 200, 90000, 900, 0, 400, 270000, 900,
7150, 69825, 36000000, 900, 350, 800, 544500, 900, 345, 1980, 1350000, 900, 3000, 6000, 4050000, 900);
