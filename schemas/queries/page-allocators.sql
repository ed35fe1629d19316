-- The threads that take most memory from the page allocator
-- needs: kmem:mm_page_alloc
-- rows: mm_page_alloc
-- Pages allocated, whether or not they were freed. An allocation that failed has a pfn of all ones.
SELECT pid, comm, count(*) AS calls, sum(1 << "order") AS pages, max("order") AS max_order
FROM mm_page_alloc JOIN thread ON utid = common_utid
WHERE buffer_id = :buffer_id AND pfn NOT IN (-1, 4294967295) AND ts BETWEEN :from AND :to
GROUP BY utid
ORDER BY pages DESC, utid
LIMIT :limit;
