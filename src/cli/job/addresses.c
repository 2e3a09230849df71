/* Where the agents of Slurm's nodes are. */
#include "base/text.h"
#include "cli/job/job.h"

bool fill_pattern(struct buffer *out, const char *pattern, const char *const *pairs)
{
    while (*pattern) {
        const char *const *pair = pairs;
        while (*pair && !(*pattern == '{' && starts_with(pattern + 1, *pair) && pattern[1 + strlen(*pair)] == '}'))
            pair += 2;
        if (!*pair) {
            buffer_add_char(out, *pattern++);
            continue;
        }
        if (!pair[1])
            return false;
        if (equal(*pair, "address") && strchr(pair[1], ':'))
            buffer_printf(out, "[%s]", pair[1]);
        else
            add_url_encoded(out, pair[1]);
        pattern += strlen(*pair) + 2;
    }
    return true;
}

const char *node_agent_pattern(const struct client *client)
{
    const char *own = getenv("GPUMETER_NODE_AGENT"), *site = json_text_at(client->config, "node_agent");
    return own && own[0] ? own : site[0] ? site : NULL;
}

char *own_agent(const struct client *client, const char *pattern, const char *node)
{
    /* A site's list of agents may be its whole fleet, which no task should call on. */
    if (!pattern && client->agents.count == 1)
        return copy_string(client->agents.items[0]);
    struct buffer agent = {0};
    fill_pattern(&agent, pattern ?: "{address}", (const char *[]){"node", node, "address", "127.0.0.1", NULL});
    return buffer_take(&agent);
}

void job_agents_of_nodes(const struct jobs *jobs, const char *pattern, struct job_agents *out)
{
    AUTO_HOSTLIST struct hostlist addresses = {0};
    jobs_list_nodes(jobs, NODE_ADDRESS, &out->nodes, &addresses);
    for (size_t i = 0; i < out->nodes.count; i++) {
        struct buffer agent = {0};
        fill_pattern(&agent, pattern,
                     (const char *[]){"node", out->nodes.names[i], "address", addresses.names[i], NULL});
        *APPEND(out->agents.names, out->agents.count) = buffer_take(&agent);
    }
}

void job_agents_done(struct job_agents *agents)
{
    hostlist_done(&agents->nodes);
    hostlist_done(&agents->agents);
}
