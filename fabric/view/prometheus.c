#include "fabric/cable/sensors.h"
#include "fabric/model/label.h"
#include "fabric/view/quote.h"
#include "fabric/view/view.h"

#define PREFIX "rigging_fabric_"

static void introduce(FILE *out, const char *name, const char *type, const char *help)
{
    fprintf(out, "# HELP " PREFIX "%s %s\n# TYPE " PREFIX "%s %s\n", name, help, name, type);
}

/* Leaves the braces open. A link goes by its first end. */
static void begin(FILE *out, const char *name, const struct port *port)
{
    fprintf(out, PREFIX "%s{guid=\"%s\",port=\"%u\"", name, label_guid(port->device).text,
            port->number);
    quote(out, ",device=", label_device(port->device).text);
    quote(out, ",node=", port->device->node);
}

static void print_links(const struct view *view, FILE *out)
{
    size_t counts[VERDICTS] = {};

    introduce(out, "link_verdict", "gauge", "0 ok, 1 unknown, 2 degraded, 3 down.");
    for (size_t i = 0; i < view->count; i++) {
        begin(out, "link_verdict", view->links[i]->ends[0]);
        quote(out, ",peer=", label_port(view->links[i]->ends[1]).text);
        quote(out, ",cable=", label_cable(view->links[i]).text);
        fprintf(out, "} %u\n", view->links[i]->verdict);
        counts[view->links[i]->verdict]++;
    }
    introduce(out, "link_bytes_per_second", "gauge", "The nominal rate when it was last up.");
    for (size_t i = 0; i < view->count; i++) {
        begin(out, "link_bytes_per_second", view->links[i]->ends[0]);
        fprintf(out, "} %.0f\n", view->links[i]->rate.mbps * 1e6 / 8);
    }
    introduce(out, "links", "gauge", "Links by verdict.");
    for (enum verdict verdict = 0; verdict < VERDICTS; verdict++)
        fprintf(out, PREFIX "links{verdict=\"%s\"} %zu\n", verdict_names[verdict], counts[verdict]);
}

static void print_counters(const struct view *view, FILE *out)
{
    introduce(out, "port_errors_total", "counter", "A port's error counters.");
    for (size_t i = 0; i < view->count; i++) {
        FOR_EACH_END (end, view->links[i]) {
            for (enum counter which = 0; which < COUNTERS && end->has_counters; which++) {
                begin(out, "port_errors_total", end);
                fprintf(out, ",error=\"%s\"} %u\n", counter_names[which], end->counters.of[which]);
            }
        }
    }
}

static void print_sensors(const struct view *view, enum sensor_kind kind, FILE *out)
{
    static const char *const names[SENSOR_KINDS] = {"module_temperature_celsius",
                                                    "module_supply_volts", "module_rx_power_watts",
                                                    "module_tx_power_watts", "module_bias_amperes"};

    introduce(out, names[kind], "gauge", "A module's sensor.");
    for (size_t i = 0; i < view->count; i++) {
        FOR_EACH_END (end, view->links[i]) {
            if (!end->image || end->is_cable_stale || !sensors_may_exist(end->image))
                continue;

            const struct sensor sensor = sensors_decode(end->image).of[kind];

            for (unsigned lane = 0; lane < sensor.count; lane++) {
                begin(out, names[kind], end);
                if (kind >= SENSOR_RX_POWER)
                    fprintf(out, ",lane=\"%u\"} %g\n", lane + 1, sensor.values[lane] / 1000);
                else
                    fprintf(out, "} %g\n", sensor.values[lane]);
            }
        }
    }
}

void view_prometheus(const struct view *view, FILE *out)
{
    introduce(out, "sweep_timestamp_seconds", "gauge", "When the last sweep began.");
    fprintf(out, PREFIX "sweep_timestamp_seconds %u\n", view->fabric->time);
    introduce(out, "sweep_partial", "gauge", "1 if it ended early.");
    fprintf(out, PREFIX "sweep_partial %d\n", view->fabric->partial[0] != '\0');
    print_links(view, out);
    print_counters(view, out);
    for (enum sensor_kind kind = 0; kind < SENSOR_KINDS; kind++)
        print_sensors(view, kind, out);
}
