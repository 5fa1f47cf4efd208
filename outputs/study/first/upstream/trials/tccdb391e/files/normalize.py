import json,re
class Num(str): pass
WS=''.join(map(chr,[*range(9,14),32,0x85,0xa0,0x1680,*range(0x2000,0x200b),0x2028,0x2029,0x202f,0x205f,0x3000]))
M={'to do':'todo','pending':'todo','in progress':'doing','wip':'doing','complete':'done','completed':'done'}
K={'id':0,'title':1,'status':2}
def trim(v):
    if type(v) is str: return v.strip(WS)
    if type(v) is list: return [trim(x) for x in v]
    if type(v) is dict: return {k:trim(x) for k,x in v.items()}
    return v
def dump(v):
    if type(v) is Num: return str(v)
    if type(v) is list: return '['+','.join(map(dump,v))+']'
    if type(v) is dict: return '{'+','.join(dump(k)+':'+dump(v[k]) for k in sorted(v,key=lambda k:(K.get(k,3),k)))+'}'
    return json.dumps(v,ensure_ascii=False)
for i in range(1,7):
    rs=trim(json.load(open(f'input-{i}.json',encoding='utf-8-sig'),parse_int=Num,parse_float=Num))
    for r in rs:
        if 'id' in r: r['id']=str(r['id'])
        if type(r.get('status')) is str:
            s=''.join(c.lower() for c in r['status']); r['status']=M.get(s,s)
    f=int if all(re.fullmatch(r'[+-]?[0-9]+',r.get('id','')) for r in rs) else str
    rs.sort(key=lambda r:f(r.get('id','')))
    with open(f'answer-{i}.json','wb') as o: o.write((dump(rs)+'\n').encode())
