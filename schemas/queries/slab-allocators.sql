-- The kernel functions that take most memory from slab caches
-- needs: kmem:kmem_cache_alloc
-- rows: kmem_cache_alloc
-- Bytes allocated, whether or not they were freed. Before Linux 6.1, kmem_cache_alloc_node is an event of its own.
SELECT ifnull(ksym(call_site), hexaddr(call_site)) AS function, sum(calls) AS calls,
       sum(asked) AS bytes_asked, sum(given) AS bytes_given
FROM (
  SELECT call_site, count(*) AS calls, sum(bytes_req) AS asked, sum(bytes_alloc) AS given
  FROM kmem_cache_alloc
  WHERE buffer_id = :buffer_id AND ptr != 0 AND ts BETWEEN :from AND :to
  GROUP BY call_site
)
GROUP BY function
ORDER BY bytes_given DESC, function
LIMIT :limit;
